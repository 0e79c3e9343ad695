/* NCCL's calls, for what its kernels do not tell: the collective, its size and that of its group.
 * Within a group of calls nothing is launched until the group ends, so it counts as one call. */
#include <stdint.h>
#include <unistd.h>

#include "inject/cuda/libraries.h"
#include "inject/cuda/outbox.h"
#include "inject/preload.h"

#define SENDS_AND_RECEIVES "ncclSendRecv"

enum {
    INTERNAL_ERROR = 3
};

/* What the calls so far ask of the first communicator that they name. */
static __thread struct request {
    int depth;
    const char *name;
    void *communicator;
    int64_t start_ns, bytes, bytes_of_each; /* the latter for each member */
    int sends, receives;
} request;

static int64_t bytes_of(size_t count, int type)
{
    static const int64_t sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    return (size_t)type < sizeof sizes / sizeof *sizes ? (int64_t)count * sizes[type] : 0;
}

static void begin(void)
{
    if (!request.depth++)
        request = (struct request){1, .start_ns = outbox_is_open() ? outbox_now_ns() : 0};
}

static bool joins(const char *name, void *communicator)
{
    request.name = request.name ? request.name : name;
    request.communicator = request.communicator ? request.communicator : communicator;
    return request.communicator == communicator;
}

/* PyTorch makes an all-to-all of sends and receives. */
static void post(void *caller)
{
    int (*count_members)(void *communicator, int *count) =
        (int (*)(void *, int *))real_function("ncclCommCount", caller);
    int64_t end_ns = outbox_now_ns();
    int members = 0;
    if (!count_members || count_members(request.communicator, &members) != 0)
        return;
    bool is_all_to_all = members > 1 && request.sends >= members - (members > 2) &&
                         request.receives >= members - (members > 2);
    static __thread pid_t thread;
    thread = thread ? thread : gettid();
    outbox_post(
        (struct gpu_entry){GPU_ENTRY_NCCL, 0, (uint32_t)((uintptr_t)request.communicator >> 4),
                           (uint32_t)thread, (uint32_t)members, .start_ns = request.start_ns,
                           end_ns, request.bytes + request.bytes_of_each * members},
        is_all_to_all ? "ncclAllToAll" : request.name, NULL);
}

static int end(int result, void *caller)
{
    if (request.depth && !--request.depth && result == 0 && request.name && request.start_ns)
        post(caller);
    return result;
}

/* `effect` is for a call on the request's communicator. */
#define STAND_IN(function, name, parameters, arguments, effect)                          \
    EXPORTED int function parameters;                                                    \
    int function parameters                                                              \
    {                                                                                    \
        __typeof__(&(function)) real = REAL(function);                                   \
        begin();                                                                         \
        if (joins(name, comm))                                                           \
            (effect);                                                                    \
        return end(real ? real arguments : INTERNAL_ERROR, __builtin_return_address(0)); \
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
         (in, out, count, type, op, comm, stream), request.bytes_of_each += bytes_of(count, type))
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
    begin();
    return real ? real() : INTERNAL_ERROR;
}

EXPORTED int ncclGroupEnd(void);
int ncclGroupEnd(void)
{
    __typeof__(&ncclGroupEnd) real = REAL(ncclGroupEnd);
    return end(real ? real() : INTERNAL_ERROR, __builtin_return_address(0));
}
