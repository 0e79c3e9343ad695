/* Stands in for libnccl and libcuda, whose waits spin or sleep until something is done elsewhere.
 */
#include <unistd.h>

void ncclAllReduce(const char *awaited);
void cuStreamSynchronize(const char *awaited);

#ifdef AS_NCCL
void ncclAllReduce(const char *awaited)
#else
void cuStreamSynchronize(const char *awaited)
#endif
{
    while (access(awaited, F_OK) != 0)
        for (volatile int turn = 0; turn < 100000; turn++)
            continue;
}
