/* What the stand-ins for CUDA's runtime, NCCL and CUPTI share with the program that uses them. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static inline int setting(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

enum work {
    WORK_KERNEL,
    WORK_DRIVER_KERNEL,
    WORK_UPLOAD,
    WORK_PEER_COPY,
    WORK_MEMSET,
    WORK_SYNCHRONISE,
    WORK_QUESTION,
};

/* A call, and what the GPU does for it. Times are on CLOCK_REALTIME, as CUPTI's are. */
struct happening {
    enum work work;
    const char *name;
    uint32_t stream;
    uint64_t bytes, called_ns, returned_ns, start_ns, end_ns;
};

/* Of CUPTI, for the runtime. */
void stand_in_note(const struct happening *happening);

/* Of the runtime. Work takes exactly its time, once its stream is free. */
uint64_t cuda_now_ns(void);
void cuda_start(void);
struct happening cuda_plan(enum work work, const char *name, uint32_t stream, uint64_t ns);
void cuda_commit(const struct happening *happening);
void cuda_launch(enum work work, const char *name, uint32_t stream, uint64_t ns);
void cuda_synchronise(void);

/* Of NCCL. */
int ncclAllReduce(const void *in, void *out, size_t count, int type, int op, void *comm,
                  void *stream);
int ncclReduceScatter(const void *in, void *out, size_t count, int type, int op, void *comm,
                      void *stream);
int ncclBcast(void *data, size_t count, int type, int root, void *comm, void *stream);
int ncclSend(const void *data, size_t count, int type, int peer, void *comm, void *stream);
int ncclRecv(void *data, size_t count, int type, int peer, void *comm, void *stream);
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclCommCount(void *comm, int *count);
