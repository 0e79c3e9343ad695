/* Stands in for libcudart with its driver and GPU, or with -DAS_NCCL for libnccl. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "stand_in_cuda.h"

#ifndef AS_NCCL
#ifndef CUPTI_NAME
#define CUPTI_NAME "libcupti.so.13"
#endif

enum {
    STREAMS = 32,
    LATENCY_NS = 5000,
};

static void (*note)(const struct happening *happening);
static uint64_t free_ns[STREAMS];

uint64_t cuda_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void cuda_start(void)
{
    void *tool =
        getenv("CUDA_INJECTION64_PATH") ? dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW) : NULL;
    if (tool)
        ((int (*)(void))dlsym(tool, "InitializeInjection"))();
    void *cupti = dlopen(CUPTI_NAME, RTLD_NOW | RTLD_NOLOAD);
    note = cupti ? (void (*)(const struct happening *))dlsym(cupti, "stand_in_note") : NULL;
}

struct happening cuda_plan(enum work work, const char *name, uint32_t stream, uint64_t ns)
{
    uint64_t now_ns = cuda_now_ns(), start_ns = now_ns + LATENCY_NS > free_ns[stream]
                                                    ? now_ns + LATENCY_NS
                                                    : free_ns[stream];
    return (struct happening){work,   name,          stream,   10 * ns,
                              now_ns, cuda_now_ns(), start_ns, start_ns + ns};
}

void cuda_commit(const struct happening *happening)
{
    if (happening->work < WORK_SYNCHRONISE)
        free_ns[happening->stream] = happening->end_ns;
    if (note)
        note(happening);
}

void cuda_launch(enum work work, const char *name, uint32_t stream, uint64_t ns)
{
    struct happening happening = cuda_plan(work, name, stream, ns);
    cuda_commit(&happening);
}

void cuda_synchronise(void)
{
    struct happening wait = cuda_plan(WORK_SYNCHRONISE, NULL, 0, 0);
    for (int stream = 0; stream < STREAMS; stream++)
        while (cuda_now_ns() < free_ns[stream])
            usleep(100);
    wait.returned_ns = cuda_now_ns();
    cuda_commit(&wait);
}
#else
enum {
    STREAM = 20,
    MOST_COLLECTIVES = 1000,
    TRANSFER_NS = 200000,
};

static int depth;

/* A communicator is its rank and its size. The ranks tell each other through a file when their
 * kernels start, and all end TRANSFER_NS after the last. */
static int run(const char *kernel, const int *comm)
{
    static _Atomic uint64_t(*starts)[2];
    static int count;
    if (!starts) {
        int fd = open("collectives", O_RDWR | O_CREAT, 0666);
        if (ftruncate(fd, MOST_COLLECTIVES * sizeof *starts) != 0)
            return 2;
        starts = mmap(NULL, MOST_COLLECTIVES * sizeof *starts, PROT_READ | PROT_WRITE, MAP_SHARED,
                      fd, 0);
    }
    struct happening happening = cuda_plan(WORK_DRIVER_KERNEL, kernel, STREAM, TRANSFER_NS);
    starts[count][comm[0]] = happening.start_ns;
    for (int rank = 0; rank < comm[1]; rank++) {
        while (!starts[count][rank])
            usleep(100);
        if (starts[count][rank] + TRANSFER_NS > happening.end_ns)
            happening.end_ns = starts[count][rank] + TRANSFER_NS;
    }
    count++;
    cuda_commit(&happening);
    return 0;
}

static const int *grouped;

int ncclAllReduce(const void *in, void *out, size_t count, int type, int op, void *comm,
                  void *stream)
{
    return op != 3 ? 4 : run("ncclDevKernel_AllReduce_Sum_f32_RING_LL", comm);
}

int ncclReduceScatter(const void *in, void *out, size_t count, int type, int op, void *comm,
                      void *stream)
{
    return stream != comm ? 4 : run("ncclDevKernel_ReduceScatter_Sum_bf16_RING_LL", comm);
}

int ncclBroadcast(const void *in, void *out, size_t count, int type, int root, void *comm,
                  void *stream)
{
    return run("ncclDevKernel_Broadcast_RING_LL", comm);
}

int ncclBcast(void *data, size_t count, int type, int root, void *comm, void *stream)
{
    return ncclBroadcast(data, data, count, type, root, comm, stream);
}

int ncclSend(const void *data, size_t count, int type, int peer, void *comm, void *stream)
{
    grouped = comm;
    return 0;
}

int ncclRecv(void *data, size_t count, int type, int peer, void *comm, void *stream)
{
    return 0;
}

int ncclGroupStart(void)
{
    depth++;
    return 0;
}

int ncclGroupEnd(void)
{
    return --depth ? 0 : run("ncclDevKernel_SendRecv", grouped);
}

int ncclCommCount(void *comm, int *count)
{
    *count = ((const int *)comm)[1];
    return 0;
}
#endif
