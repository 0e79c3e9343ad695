#include "comm/traced_costs.h"

#include <math.h>

#include "comm/collective.h"
#include "run/schema.h"

#define FASTEST_SHARE 0.1 /* of the time on the link: fewer fast calls may be chance */
enum {
    SCALE_BINS = 100
};

enum direction {
    INWARD,
    OUTWARD,
};

/* One call as it was traced. Times are in nanoseconds. */
struct account {
    const struct traced *traced;
    const struct traced_call_row *calls;
    enum ways ways;
    double start, end;
    /* Until when it waited for late partners: `awaited` in ways that the replay repeats, `held` in
     * ways that it cannot know. Neither wait is a cost. */
    double awaited, held;
    double arrival;              /* when the link alone would have let it end */
    double busy[OUTWARD + 1];    /* until when the link carries its messages */
    double copying[OUTWARD + 1]; /* the ping-pong's time for messages that need no go-ahead */
    double messages;
    bool receives;        /* it cannot end before `arrival`, whereas a send may be buffered */
    int64_t watched_rank; /* the last one that hold_while_absent has seen */
};

static int by_collective(const void *a_pointer, const void *b_pointer)
{
    const struct traced_arrival *a = a_pointer, *b = b_pointer;
    return a->collective != b->collective ? COMPARE(a->collective, b->collective)
           : a->ns != b->ns               ? COMPARE(a->ns, b->ns)
                                          : COMPARE(a->rank, b->rank);
}

static void order_arrivals(struct traced *traced)
{
    const struct pivot *pivot = &traced->run->pivot;
    array_each (part, &pivot->collective_parts) {
        const struct traced_call_row *call =
            &pivot->traced_calls.items[part->done_call == NO_ROW ? part->call : part->done_call];
        *array_push(&traced->arrivals) =
            (struct traced_arrival){(uint64_t)part->collective, call->start_ns, call->rank};
    }
    array_sort(&traced->arrivals, by_collective);
}

static double link_ns(const struct account *account, enum ways ways, double bytes)
{
    const struct measured_link *link = &account->traced->run->manifest.link;
    return link->is_known ? 1e9 * account->traced->link_scale * link_seconds(link, ways, bytes) : 0;
}

/* A brief call has not waited for anything but its messages, whatever others did meanwhile. */
static bool is_brief(const struct account *account)
{
    return account->end - account->start <= BRIEF_CALL_NS;
}

static void hold_until(struct account *account, int64_t ns)
{
    if (!is_brief(account) && (double)ns < account->end)
        account->held = fmax(account->held, (double)ns);
}

/* A send may stall until its receiver calls MPI again, as when the queue between them is full. */
static void hold_while_absent(struct account *account, int64_t rank)
{
    if (is_brief(account) || rank == account->watched_rank)
        return;
    account->watched_rank = rank;
    const size_t *first_calls = account->traced->first_calls;
    size_t low = first_calls[rank], high = first_calls[rank + 1];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((double)account->calls[middle].end_ns <= account->start)
            low = middle + 1;
        else
            high = middle;
    }
    double left = account->start, absent = 0;
    for (; low < first_calls[rank + 1] && (double)account->calls[low].start_ns < account->end;
         low++) {
        absent += fmax(0, (double)account->calls[low].start_ns - left);
        left = fmax(left, (double)account->calls[low].end_ns);
    }
    account->held = fmax(account->held, account->start + absent);
}

/* Adds a message to the call's account. Messages cross the link one after another. */
static void carry(struct account *account, enum direction direction, uint32_t index)
{
    const struct traced *traced = account->traced;
    const struct transfer_row *row = &traced->run->pivot.transfers.items[index];
    int64_t ask = traced->asking_calls[index];
    double latency = link_ns(account, ONE_WAY, 0),
           whole = fmax(latency, link_ns(account, account->ways, (double)row->bytes)),
           ready = (double)account->calls[row->send_call].start_ns;
    if (ask == NO_ROW)
        account->copying[direction] += whole;
    else
        ready = fmax(ready, (double)account->calls[ask].start_ns);
    account->messages++;
    if (row->sender == row->receiver)
        return;
    account->awaited = fmax(account->awaited, ready);
    account->busy[direction] = fmax(account->busy[direction], ready) + whole - latency;
    account->arrival =
        fmax(account->arrival, account->busy[direction] + (direction == INWARD ? latency : 0));
}

static bool only_sends(const struct collective_row *row, int64_t rank)
{
    int type = collective_named(row->type);
    return row->root >= 0 && (row->root == rank) == (type == BROADCAST || type == SCATTER);
}

/* Roughly how many rounds of messages the simulator's algorithm has. */
static double rounds_of(enum collective type, double members)
{
    double depth = ceil(log2(members));
    return type == ALL_REDUCE || type == BARRIER          ? 2 * depth
           : type == REDUCE                               ? depth
           : type == ALL_GATHER || type >= REDUCE_SCATTER ? members - 1
                                                          : 1;
}

/* The last member to come before the call's end, or NULL. */
static const struct traced_arrival *last_to_come(const struct account *account,
                                                 const struct traced_arrival *first, size_t count)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if ((double)first[middle].ns < account->end)
            low = middle + 1;
        else
            count = middle;
    }
    return low ? &first[low - 1] : NULL;
}

static void join_collective(struct account *account, uint32_t index)
{
    const struct traced *traced = account->traced;
    const struct collective_part_row *part = &traced->run->pivot.collective_parts.items[index];
    const struct collective_row *row = &traced->run->pivot.collectives.items[part->collective];
    const struct traced_arrival *arrivals = traced->arrivals.items;
    size_t first = array_count_below(arrivals, traced->arrivals.count, sizeof *arrivals,
                                     (uint64_t)part->collective),
           end = array_count_below(arrivals, traced->arrivals.count, sizeof *arrivals,
                                   (uint64_t)part->collective + 1);
    int type = collective_named(row->type);
    account->messages++;
    if (end - first < 2 || type < 0)
        return;
    const struct traced_arrival *last = last_to_come(account, arrivals + first, end - first);
    int64_t rank = account->calls[part->call].rank;
    double members = (double)(end - first), rounds = rounds_of((enum collective)type, members),
           bytes = (double)row->bytes * algorithm_of((enum collective)type, NULL)->ideal(members),
           whole = rounds * link_ns(account, row->root < 0 ? BOTH_WAYS : ONE_WAY, bytes / rounds),
           ready = (double)account->calls[part->call].start_ns;
    if (only_sends(row, rank)) {
        const struct traced_arrival *slowest = &arrivals[end - 1];
        hold_while_absent(account, (slowest->rank == rank ? slowest - 1 : slowest)->rank);
        ready = fmax(ready, account->held);
        whole = fmax(0, whole - link_ns(account, ONE_WAY, 0));
    } else if (last) {
        account->receives = true;
        ready = fmax(ready, (double)(last->ns < row->start_ns ? last->ns : row->start_ns));
    }
    if (last && (double)last->ns > ready)
        hold_until(account, last->ns);
    /* The simulator sends from and to a root at once, whatever the size. */
    if (row->bytes <= traced->eager_bytes || (row->root >= 0 && !only_sends(row, rank)))
        account->copying[INWARD] += whole;
    account->awaited = fmax(account->awaited, ready);
    account->arrival = fmax(account->arrival, ready + whole);
}

static void enter_step(struct account *account, const struct traced_step *step)
{
    if (step->kind == STEP_AWAIT_COLLECTIVE)
        join_collective(account, step->row);
    if (step->kind == STEP_COLLECTIVE || step->kind == STEP_AWAIT_COLLECTIVE)
        return;
    const struct transfer_row *row = &account->traced->run->pivot.transfers.items[step->row];
    switch (step->kind) {
    case STEP_AWAIT_RECEIVE:
        carry(account, INWARD, step->row);
        if (row->sent_call != NO_ROW && row->sent_call != row->send_call)
            hold_until(account, account->calls[row->sent_call].start_ns);
        break;
    case STEP_AWAIT_SEND:
        carry(account, OUTWARD, step->row);
        if (account->traced->asking_calls[step->row] == NO_ROW) {
            hold_until(account, account->calls[row->receive_call].start_ns);
            hold_while_absent(account, row->receiver);
        }
        break;
    case STEP_PROBE:
        account->held = fmax(account->held, (double)account->calls[row->send_call].start_ns +
                                                link_ns(account, ONE_WAY, 0));
        break;
    case STEP_RECEIVE: /* MPI_Mprobe waits */
        if (row->received_call != row->receive_call)
            hold_until(account, account->calls[row->send_call].start_ns);
        break;
    default:
        break;
    }
}

static int64_t whole_ns(double ns)
{
    return (int64_t)fmin(fmax(0, ns), (double)MAX_AMOUNT);
}

/* In shared memory the ranks themselves do all the work, so what a call takes beyond the ping-pong
 * is its own: matching, packing, reducing, copying from and to colder memory. */
static struct call_cost cost_in_memory(const struct account *account)
{
    double start = fmax(account->start, account->held),
           working = fmax(0, account->end - fmax(start, account->awaited)),
           meanwhile = fmin(working, fmax(account->copying[INWARD], account->copying[OUTWARD]));
    return (struct call_cost){whole_ns(meanwhile),
                              whole_ns(account->end - fmax(start + meanwhile, account->arrival))};
}

/* On a network, a call that is slower than the ping-pong may have met congestion, which another
 * network need not have. So only calls that found their messages there count, and only briefly. */
static struct call_cost cost_on_network(const struct account *account)
{
    double ns = fmin(account->end - fmax(account->start, account->held),
                     BRIEF_CALL_NS * fmax(1, account->messages));
    return (struct call_cost){.meanwhile_ns =
                                  account->arrival <= account->start ? whole_ns(ns) : 0};
}

static struct account account_of(const struct traced *traced, const struct traced_call_row *call,
                                 const struct traced_step *steps, size_t count)
{
    struct account account = {traced, traced->run->pivot.traced_calls.items,
                              .start = (double)call->start_ns, .end = (double)call->end_ns,
                              .watched_rank = -1};
    if (call->id && call[-1].rank == call->rank) /* threads are replayed one after another */
        account.start = fmax(account.start, (double)call[-1].end_ns);
    bool sends = false;
    for (size_t i = 0; i < count; i++) {
        sends |= steps[i].kind == STEP_AWAIT_SEND;
        account.receives |= steps[i].kind == STEP_AWAIT_RECEIVE;
    }
    account.ways = sends && account.receives ? BOTH_WAYS : ONE_WAY;
    for (size_t i = 0; i < count; i++)
        enter_step(&account, &steps[i]);
    return account;
}

/* Two cores may share a cache at one time and not at another, as ranks or virtual CPUs move. No
 * call ends before its messages have come, so those that beat the ping-pong show a faster link. */
static double link_scale(const struct traced *traced)
{
    double weights[SCALE_BINS + 1] = {0}, total = 0;
    const struct traced_step *steps = traced->steps.items;
    for (size_t first = 0, end = 0; first < traced->steps.count; first = end) {
        while (end < traced->steps.count && steps[end].call == steps[first].call)
            end++;
        struct account account =
            account_of(traced, &traced->run->pivot.traced_calls.items[steps[first].call],
                       steps + first, end - first);
        double expected = account.arrival - account.awaited, taken = account.end - account.awaited;
        if (expected <= 0 || taken <= 0 || !account.receives)
            continue;
        weights[(int)ceil(SCALE_BINS * fmin(1, taken / expected))] += expected;
        total += expected;
    }
    int bin = 1;
    for (double sum = weights[1]; bin < SCALE_BINS && sum <= FASTEST_SHARE * total;)
        sum += weights[++bin];
    return (double)bin / SCALE_BINS;
}

void traced_prepare_costs(struct traced *traced)
{
    order_arrivals(traced);
    traced->link_scale = 1;
    if (link_is_memory(&traced->run->manifest.link))
        traced->link_scale = link_scale(traced);
}

static struct call_cost measured_cost(const struct traced *traced,
                                      const struct traced_call_row *call,
                                      const struct traced_step *steps, size_t count)
{
    struct account account = account_of(traced, call, steps, count);
    return link_is_memory(&traced->run->manifest.link) ? cost_in_memory(&account)
                                                       : cost_on_network(&account);
}

/* What the transport of the replay's link asks of the processor, such as TCP's system calls. */
static double transport_ns(const struct traced *traced, const struct traced_step *step)
{
    const struct pivot *pivot = &traced->run->pivot;
    const struct call_times *times = &traced->call_times;
    if (step->kind == STEP_AWAIT_COLLECTIVE) {
        const struct collective_part_row *part = &pivot->collective_parts.items[step->row];
        const struct collective_row *row = &pivot->collectives.items[part->collective];
        return row->members < 2 ? 0
               : only_sends(row, pivot->traced_calls.items[part->call].rank)
                   ? 1e9 * times->send_seconds
                   : 1e9 * times->receive_seconds;
    }
    if (step->kind != STEP_SEND && step->kind != STEP_SEND_WHEN_ASKED &&
        step->kind != STEP_AWAIT_RECEIVE)
        return 0;
    const struct transfer_row *row = &pivot->transfers.items[step->row];
    return row->sender == row->receiver       ? 0
           : step->kind == STEP_AWAIT_RECEIVE ? 1e9 * times->receive_seconds
                                              : 1e9 * times->send_seconds;
}

struct call_cost traced_cost(const struct traced *traced, const struct traced_call_row *call,
                             const struct traced_step *steps, size_t count)
{
    enum role role = traced->roles[call->id];
    struct call_cost cost = {0};
    if (role == ROLE_POSTS || role == ROLE_WAITS)
        cost = measured_cost(traced, call, steps, count);
    else if (role == ROLE_KEPT || (role != ROLE_OUTSIDE && call->count == 1))
        cost.after_ns = whole_ns((double)(call->end_ns - call->start_ns));
    double least = 0;
    for (size_t i = 0; i < count; i++)
        least += transport_ns(traced, &steps[i]);
    cost.meanwhile_ns = whole_ns(fmax((double)cost.meanwhile_ns, least - (double)cost.after_ns));
    return cost;
}
