/* NCCL's calls, for what its kernels do not tell: the collective, its size and that of its group.
 * Within a group of calls nothing is launched until the group ends, so it counts as one call. */
#include <stdint.h>
#include <sys/types.h>

#include "inject/cuda/libraries.h"
#include "inject/cuda/outbox.h"
#include "inject/preload.h"

#define SENDS_AND_RECEIVES "ncclSendRecv"

enum {
    INTERNAL_ERROR = 3,
    IN_PROGRESS = 7, /* a success, on a communicator that does not block */
};

/* What the calls so far ask of the first communicator that they name. */
static __thread struct request {
    int depth;
    bool is_in_nccl; /* whose functions call each other */
    const char *name;
    void *communicator;
    int members, sends, receives;
    int64_t start_ns, bytes;
} request;

static int64_t bytes_of(size_t count, int type)
{
    static const int64_t sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    return (size_t)type < COUNT_OF(sizes) ? (int64_t)count * sizes[type] : 0;
}

static void begin(void)
{
    if (!request.depth++)
        request = (struct request){1, .start_ns = outbox_is_open() ? monotonic_ns() : 0};
}

/* Whether the call counts. The communicator is asked before, as it may be busy afterwards. */
static bool joins(const char *name, void *communicator, void *caller)
{
    if (!request.name && request.start_ns && communicator) {
        int (*count_members)(void *communicator, int *count) =
            (int (*)(void *, int *))real_function("ncclCommCount", caller);
        if (count_members && count_members(communicator, &request.members) == 0)
            request.name = name;
        request.communicator = communicator;
    }
    return request.communicator == communicator;
}

/* PyTorch makes an all-to-all of sends and receives. */
static void post(void)
{
    static __thread pid_t thread;
    int peers = request.members - (request.members > 2);
    bool is_all_to_all = request.members > 1 && request.sends >= peers && request.receives >= peers;
    thread = thread ? thread : (pid_t)raw_syscall(SYS_gettid);
    outbox_post((struct gpu_entry){GPU_ENTRY_NCCL, .place = (uint32_t)thread,
                                   (uint32_t)request.members, .start_ns = request.start_ns,
                                   monotonic_ns(), request.bytes},
                is_all_to_all ? "ncclAllToAll" : request.name, NULL);
}

static int end(int result)
{
    request.is_in_nccl = false;
    if (request.depth && !--request.depth && (result == 0 || result == IN_PROGRESS) && request.name)
        post();
    return result;
}

/* `effect` is for a call on the request's communicator. */
#define STAND_IN(function, name, parameters, arguments, effect) \
    EXPORTED int function parameters;                           \
    int function parameters                                     \
    {                                                           \
        __typeof__(&(function)) real = REAL(function);          \
        if (!real || request.is_in_nccl)                        \
            return real ? real arguments : INTERNAL_ERROR;      \
        begin();                                                \
        if (joins(name, comm, __builtin_return_address(0)))     \
            (effect);                                           \
        request.is_in_nccl = true;                              \
        return end(real arguments);                             \
    }

/* clang-format off */
// NOLINTBEGIN(bugprone-macro-parentheses)
STAND_IN(ncclAllReduce, __func__, (void *in, void *out, size_t count, int type, int op, void *comm, void *stream),
         (in, out, count, type, op, comm, stream), request.bytes += bytes_of(count, type))
STAND_IN(ncclReduce, __func__, (void *in, void *out, size_t count, int type, int op, int root, void *comm, void *stream),
         (in, out, count, type, op, root, comm, stream), request.bytes += bytes_of(count, type))
STAND_IN(ncclBroadcast, __func__, (void *in, void *out, size_t count, int type, int root, void *comm, void *stream),
         (in, out, count, type, root, comm, stream), request.bytes += bytes_of(count, type))
STAND_IN(ncclBcast, "ncclBroadcast", (void *data, size_t count, int type, int root, void *comm, void *stream),
         (data, count, type, root, comm, stream), request.bytes += bytes_of(count, type))
STAND_IN(ncclAllGather, __func__, (void *in, void *out, size_t count, int type, void *comm, void *stream),
         (in, out, count, type, comm, stream), request.bytes += bytes_of(count, type))
STAND_IN(ncclReduceScatter, __func__, (void *in, void *out, size_t count, int type, int op, void *comm, void *stream),
         (in, out, count, type, op, comm, stream), request.bytes += request.members * bytes_of(count, type))
STAND_IN(ncclAlltoAll, __func__, (void *in, void *out, size_t count, int type, void *comm, void *stream),
         (in, out, count, type, comm, stream), request.bytes += request.members * bytes_of(count, type))
STAND_IN(ncclSend, SENDS_AND_RECEIVES, (void *data, size_t count, int type, int peer, void *comm, void *stream),
         (data, count, type, peer, comm, stream), (request.sends++, request.bytes += bytes_of(count, type)))
STAND_IN(ncclRecv, SENDS_AND_RECEIVES, (void *data, size_t count, int type, int peer, void *comm, void *stream),
         (data, count, type, peer, comm, stream), request.receives++)
// NOLINTEND(bugprone-macro-parentheses)
/* clang-format on */

EXPORTED int ncclGroupStart(void);
int ncclGroupStart(void)
{
    __typeof__(&ncclGroupStart) real = REAL(ncclGroupStart);
    if (real && !request.is_in_nccl)
        begin();
    return real ? real() : INTERNAL_ERROR;
}

EXPORTED int ncclGroupEnd(void);
int ncclGroupEnd(void)
{
    __typeof__(&ncclGroupEnd) real = REAL(ncclGroupEnd);
    if (!real || request.is_in_nccl)
        return real ? real() : INTERNAL_ERROR;
    request.is_in_nccl = true;
    return end(real());
}

/* It ends a group without launching it. */
EXPORTED int ncclGroupSimulateEnd(void *info);
int ncclGroupSimulateEnd(void *info)
{
    __typeof__(&ncclGroupSimulateEnd) real = REAL(ncclGroupSimulateEnd);
    request.depth -= request.depth > 0;
    return real ? real(info) : INTERNAL_ERROR;
}
