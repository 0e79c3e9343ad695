/* Pairs sends with receives, and the parts of collectives with each other, by MPI's rules of order.
 */
#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "comm/collective.h"
#include "ingest/mpi_trace/tracing.h"
#include "run/schema.h"

/* The sends that a receive of one pattern can take, in order. With wildcards for source and tag, a
 * send is in up to four queues. */
struct queue {
    struct pattern {
        const char *group;
        int32_t to, from;
        int64_t tag;
    } key;
    ARRAY(uint32_t) sends;
    size_t next;   /* the first of `sends` that may still be unmatched */
    size_t wanted; /* receives still to come that are not cancelled */
};

struct started {
    int64_t ns;
    uint32_t send;
};

static int by_start(const void *a_pointer, const void *b_pointer)
{
    const struct started *a = a_pointer, *b = b_pointer;
    return a->ns != b->ns ? COMPARE(a->ns, b->ns) : COMPARE(a->send, b->send);
}

/* Only patterns that some receive has get a queue. */
static void fill_queues(const struct tracing *tracing, struct map *queues)
{
    const struct pivot *pivot = &tracing->run->pivot;
    ARRAY(struct started) order = {0};
    bool has_any_source = false, has_any_tag = false;
    array_each (receive, &tracing->receives) {
        struct queue *queue = map_add(
            queues, &(struct pattern){receive->group, receive->rank, receive->peer, receive->tag},
            NULL);
        queue->wanted += !receive->is_cancelled;
        has_any_source |= receive->peer == ANY;
        has_any_tag |= receive->tag == ANY;
    }
    array_each (send, &tracing->sends)
        *array_push(&order) = (struct started){pivot->traced_calls.items[send->call].start_ns,
                                               (uint32_t)(send - tracing->sends.items)};
    if (has_any_source)
        array_sort(&order, by_start);
    array_each (started, &order) {
        const struct posting *send = &tracing->sends.items[started->send];
        for (int any_source = 0; any_source <= has_any_source; any_source++) {
            for (int any_tag = 0; any_tag <= has_any_tag; any_tag++) {
                struct queue *queue =
                    map_find(queues, &(struct pattern){send->group, send->peer,
                                                       any_source ? ANY : send->rank,
                                                       any_tag ? ANY : send->tag});
                if (queue)
                    *array_push(&queue->sends) = started->send;
            }
        }
    }
    array_free(&order);
}

/* A trace has no statuses. MPI_Cancel came too late if a message was there that nobody else takes.
 */
static bool outran_cancel(const struct pivot *pivot, const struct queue *queue,
                          const struct posting *receive)
{
    const struct traced_call_row *calls = pivot->traced_calls.items;
    int64_t send_call = pivot->transfers.items[queue->sends.items[queue->next]].send_call;
    return queue->sends.count - queue->next > queue->wanted &&
           calls[send_call].start_ns < calls[receive->done_call].end_ns;
}

/* A receive from any source is given the message that was sent first. */
void tracing_match(struct tracing *tracing)
{
    struct pivot *pivot = &tracing->run->pivot;
    struct map queues = MAP_OF(struct queue);
    array_each (send, &tracing->sends)
        *array_push(&pivot->transfers) = (struct transfer_row){
            send->rank,      send->peer, send->tag, send->bytes, .send_call = send->call,
            send->done_call, NO_ROW,     NO_ROW};
    fill_queues(tracing, &queues);
    array_each (receive, &tracing->receives) {
        struct queue *queue = map_find(
            &queues, &(struct pattern){receive->group, receive->rank, receive->peer, receive->tag});
        while (queue->next < queue->sends.count &&
               pivot->transfers.items[queue->sends.items[queue->next]].receive_call != NO_ROW)
            queue->next++;
        queue->wanted -= !receive->is_cancelled;
        if (queue->next == queue->sends.count ||
            (receive->is_cancelled && !outran_cancel(pivot, queue, receive)))
            continue;
        struct transfer_row *transfer = &pivot->transfers.items[queue->sends.items[queue->next]];
        transfer->receive_call = receive->call;
        transfer->received_call = receive->done_call;
        transfer->is_guessed = receive->peer == ANY;
    }
    size_t kept = 0; /* drops the sends to processes outside MPI_COMM_WORLD */
    array_each (transfer, &pivot->transfers)
        if (transfer->receiver >= 0)
            pivot->transfers.items[kept++] = *transfer;
    pivot->transfers.count = kept;
    map_each (struct queue, queue, &queues)
        array_free(&queue->sends);
    map_free(&queues);
}

static const struct form {
    const char *functions;
    enum collective type;
    bool is_approximate;
} forms[] = {
    {"*llreduce*", ALL_REDUCE},
    {"*arrier*", BARRIER},
    {"*cast*", BROADCAST},
    {"*educe_scatter_block*", REDUCE_SCATTER_BLOCK},
    {"*educe_scatter*", REDUCE_SCATTER},
    {"*educe*", REDUCE},
    {"*llgather*", ALL_GATHER},
    {"*ather*", GATHER},
    {"*catterv*", SCATTER, true},
    {"*catter*", SCATTER},
    {"*lltoall[vw]*", ALL_TO_ALL, true},
    {"*lltoall*", ALL_TO_ALL},
    {"*", ALL_REDUCE, true}, /* the scans */
};

struct known_form {
    const char *key; /* a pooled function */
    const struct form *form;
};

static const struct form *form_of(struct map *known, const char *function)
{
    struct known_form *entry = map_add(known, &function, NULL);
    for (const struct form *form = forms; !entry->form; form++)
        entry->form = text_matches_any(function, form->functions) ? form : NULL;
    return entry->form;
}

struct turn {
    struct turn_key {
        const char *group;
        int64_t number; /* a rank, or a collective of the group */
    } key;
    int64_t value; /* the rank's collectives so far, or the collective's row */
};

/* Until all parts are in, `bytes` is their sum. */
static void add_part(struct collective_row *row, const struct posting *part,
                     const struct form *form)
{
    bool is_from_root = form->type == BROADCAST || form->type == SCATTER;
    row->is_approximate |=
        form->is_approximate || (!is_from_root && row->bytes != part->bytes * row->finished);
    row->bytes = (row->bytes + part->bytes) % MAX_AMOUNT;
    row->finished += part->done_call != NO_ROW && row->type == collective_names[form->type] &&
                     row->root == part->peer;
}

void tracing_gather(struct tracing *tracing)
{
    struct pivot *pivot = &tracing->run->pivot;
    struct map known = MAP_OF(struct known_form), counts = MAP_OF(struct turn),
               rows = MAP_OF(struct turn);
    array_each (part, &tracing->parts) {
        if (!part->group)
            continue;
        const struct form *form =
            form_of(&known, part->function ? part->function
                                           : pivot->traced_calls.items[part->call].function);
        int64_t number =
            ((struct turn *)map_add(&counts, &(struct turn_key){part->group, part->rank}, NULL))
                ->value++;
        bool added;
        struct turn *row = map_add(&rows, &(struct turn_key){part->group, number}, &added);
        if (added) {
            row->value = (int64_t)pivot->collectives.count;
            *array_push(&pivot->collectives) = (struct collective_row){
                collective_names[form->type],
                algorithm_of(form->type, NULL)->name,
                part->group,
                number,
                .members =
                    ((const struct traced_group *)map_find(&tracing->groups, &part->group))->size,
                .root = part->peer};
        }
        add_part(&pivot->collectives.items[row->value], part, form);
        *array_push(&pivot->collective_parts) =
            (struct collective_part_row){row->value, part->call, part->done_call};
    }
    array_each (row, &pivot->collectives)
        if (row->type != collective_names[BROADCAST] && row->type != collective_names[SCATTER])
            row->bytes /= row->members;
    map_free(&known);
    map_free(&counts);
    map_free(&rows);
}
