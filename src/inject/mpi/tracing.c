/* Writes each call into the ring that the agent reads. A full ring ends the trace: the job never
 * waits. */
#include <pthread.h>
#include <stdlib.h>

#include "inject/mpi/layer.h"

/* All under the lock, where threads may call at once. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t head, room_until;
static int64_t last_start;
static uint32_t next_group = FIRST_GROUP;

/* The requests of the call in hand as they were before it, since it overwrites them. */
static PER_THREAD struct {
    word *items, near[8];
    int count;
} asked;

static void put(uint64_t number)
{
    if (head + 10 > room_until && head + 10 > (room_until = stats->trace_tail + TRACE_RING_BYTES)) {
        stats->trace_has_overflowed = true;
        return;
    }
    uint64_t at = head;
    for (; number >= 0x80; number >>= 7)
        stats->trace[at++ % TRACE_RING_BYTES] = (uint8_t)(number | 0x80);
    stats->trace[at++ % TRACE_RING_BYTES] = (uint8_t)number;
    head = at;
}

static uint64_t request_number(word request)
{
    return (uint32_t)(request ^ (uint64_t)request >> 32 << 4) + UINT64_C(1);
}

static uint32_t group_of(word communicator, enum trace_event if_new)
{
    if (communicator == world.communicator)
        return GROUP_WORLD;
    uint32_t *note = adapter->note(communicator);
    if (!note || *note)
        return note ? *note : GROUP_UNKNOWN;
    int size = adapter->membership(communicator).size;
    if (!size)
        return GROUP_UNKNOWN;
    put(if_new);
    put((uint64_t)size);
    for (int rank = 0; rank < size; rank++)
        put((uint32_t)adapter->world_rank(communicator, rank));
    return *note = next_group++;
}

static uint64_t or_none(int number)
{
    return number < 0 ? 0 : (uint64_t)number + 1;
}

static void put_traffic(enum trace_event event, struct traffic traffic, uint64_t request)
{
    put(event);
    put(traffic.group);
    put(or_none(event == TRACE_COLLECTIVE ? traffic.root : traffic.peer));
    put(or_none(traffic.tag));
    put(request);
    if (event != TRACE_RECEIVE)
        put((uint64_t)traffic.bytes);
}

static void put_message(struct traffic traffic, uint64_t request)
{
    if (traffic.is_collective)
        put_traffic(TRACE_COLLECTIVE, traffic, request);
    else if (traffic.is_real)
        put_traffic(traffic.sends ? TRACE_SEND : TRACE_RECEIVE, traffic, request);
}

static void put_done(int index)
{
    if (index < 0 || index >= asked.count)
        return;
    put(TRACE_DONE);
    put(request_number(asked.items[index]));
}

static bool was_freed(const struct call *call, int index)
{
    return index >= 0 && index < asked.count && call_request(call, index) != asked.items[index];
}

/* Fortran counts from 1, but the mpi_f08 of MPICH 4.0 gives C's indices. */
static int first_index(const struct call *call, const int *indices, int count)
{
    static bool f08_is_like_c;
    if (call->binding != BINDING_F08)
        return !is_from_c(call);
    f08_is_like_c |= count > 0 && (*indices == 0 || (count == 1 && was_freed(call, *indices)));
    return !f08_is_like_c;
}

static void put_completions(const struct call *call)
{
    const struct function *function = call->function;
    const int *indices = function->indices ? call_output(call, function->indices) : NULL;
    int count = function->done_count ? *call_output(call, function->done_count)
                : indices            ? 1
                                     : asked.count;
    int first = indices ? first_index(call, indices, count) : 0;
    for (int i = 0; i < count; i++)
        put_done(indices ? indices[i] - first : i);
}

static void put_communication(const struct call *call, struct traffic traffic)
{
    const struct function *function = call->function;
    word communicator = call_communicator(call);
    uint64_t request =
        function->request_use == REQUEST_MAKES ? request_number(call_request(call, 0)) : 0;
    int root = function->root ? function->root : function->reduces_to;
    traffic.group = group_of(communicator, TRACE_GROUP);
    traffic.is_collective = !function->peer;
    traffic.tag = function->peer ? call_int(call, function->peer + 1) : (int)(function - functions);
    traffic.root =
        root && traffic.group ? adapter->world_rank(communicator, call_int(call, root)) : NO_PEER;
    if (function->request_use == REQUEST_PERSISTS)
        request_persist(call_request(call, 0), traffic);
    else
        put_message(traffic, request);
    if (function->source) {
        int source = call_source(call);
        put_message((struct traffic){source, .is_real = source != NULL_PROCESS,
                                     .group = traffic.group,
                                     .tag = call_int(call, function->source + 1)},
                    request);
    }
}

static void put_events(const struct call *call, struct traffic traffic)
{
    const struct function *function = call->function;
    if (function->flag && !*call_output(call, function->flag))
        return;
    if (function->request_use == REQUEST_AWAITS || function->request_use == REQUEST_COMPLETES) {
        put_completions(call);
    } else if (function->request_use == REQUEST_STARTS) {
        for (int i = 0; i < asked.count; i++)
            put_message(request_traffic(asked.items[i]), request_number(asked.items[i]));
    } else if (function->request_use == REQUEST_CANCELS && asked.count) {
        put(TRACE_CANCEL);
        put(request_number(asked.items[0]));
    } else if (function->makes_group) {
        group_of(call_new_communicator(call), TRACE_MADE_GROUP);
    } else if (function->communicator && !function->among_neighbours && !function->only_looks) {
        put_communication(call, traffic);
    }
}

void trace_before(const struct call *call)
{
    int count =
        adapter && call->function->request_use >= REQUEST_STARTS ? call_request_count(call) : 0;
    asked.items =
        count > (int)COUNT_OF(asked.near) ? malloc((size_t)count * sizeof(word)) : asked.near;
    asked.count = asked.items && count > 0 ? count : 0;
    for (int i = 0; i < asked.count; i++)
        asked.items[i] = call_request(call, i);
}

void trace_after(const struct call *call, const struct traffic *traffic, int64_t start,
                 int64_t ticks)
{
    bool locks = concurrent;
    if (locks)
        pthread_mutex_lock(&lock);
    if (!stats->trace_has_overflowed) {
        int64_t step = start - last_start;
        last_start = start;
        put((uint64_t)(call->function - functions));
        put((uint64_t)step << 1 ^ (uint64_t)(step >> 63));
        put((uint64_t)(ticks > 0 ? ticks : 0));
        if (traffic)
            put_events(call, *traffic);
        put(TRACE_END);
    }
    if (!stats->trace_has_overflowed)
        atomic_store_explicit(&stats->trace_head, head, memory_order_release);
    if (locks)
        pthread_mutex_unlock(&lock);
    if (asked.items != asked.near)
        free(asked.items);
}
