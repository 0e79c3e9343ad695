/* Pairs sends with receives, by MPI's rules of order. */
#include "ingest/mpi_trace/tracing.h"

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

/* A trace has no statuses. MPI_Cancel was too late if a message had come that nobody else takes. */
static bool outran_cancel(const struct pivot *pivot, const struct queue *queue,
                          const struct posting *receive)
{
    const struct traced_call_row *calls = pivot->traced_calls.items;
    int64_t send_call = pivot->transfers.items[queue->sends.items[queue->next]].send_call;
    return queue->sends.count - queue->next > queue->wanted &&
           calls[send_call].start_ns < calls[receive->done_call].end_ns;
}

/* A receive from any source is given the message that was sent first. */
void tracing_match_messages(struct tracing *tracing)
{
    struct pivot *pivot = &tracing->run->pivot;
    struct map queues = MAP_OF(struct queue);
    array_each (send, &tracing->sends)
        *array_push(&pivot->transfers) = (struct transfer_row){
            .sender = send->rank,
            .receiver = send->peer,
            .tag = send->tag,
            .bytes = send->bytes,
            .send_call = send->call,
            .sent_call = send->done_call,
            .receive_call = NO_ROW,
            .received_call = NO_ROW,
        };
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
