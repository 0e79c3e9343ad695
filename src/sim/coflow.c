#include "sim/coflow.h"

#include "base/memory.h"

struct forming {
    uint64_t key; /* the channel that its transfers share */
    struct coflow *coflow;
};

struct coflows *coflows_open(void)
{
    struct coflows *coflows = memory_new(1, sizeof *coflows);
    coflows->forming = MAP_OF(struct forming);
    return coflows;
}

void coflows_close(struct coflows *coflows)
{
    array_each (coflow, &coflows->all) {
        array_each (pace, &(*coflow)->paces)
            array_free(&(*pace)->flows);
        array_free(&(*coflow)->paces);
        array_free(&(*coflow)->members);
        free(*coflow);
    }
    map_free(&coflows->forming);
    array_free(&coflows->all);
    array_free(&coflows->spare);
    free(coflows);
}

void coflow_wait_for(struct coflow *coflow, struct message *message)
{
    message->stage = STAGE_IN_COFLOW;
    message->partner = &coflow->own;
    coflow->flowing++;
}

/* The critical path goes through the member that came last. */
static void launch(struct network *network, struct coflow *coflow)
{
    struct transfer *last = &coflow->own.transfer;
    array_each (member, &coflow->members)
        if ((*member)->transfer.start_ps == last->start_ps &&
            (*member)->transfer.path_ps > last->path_ps)
            last->path_ps = (*member)->transfer.path_ps;
    coflow->due_ps = -1;
    if (last->pattern == PATTERN_PIPELINE)
        message_wait(network, &coflow->own, STAGE_COFLOW_LAUNCHING, last->overhead.delay_ps);
    else if (last->pattern == PATTERN_RING)
        long_flows_of_ring(network, coflow);
    else
        long_flow_of_mesh(network, coflow);
}

static struct coflow *take_coflow(struct coflows *coflows)
{
    return coflows->spare.count
               ? coflows->spare.items[--coflows->spare.count]
               : (*array_push(&coflows->all) = memory_new(1, sizeof(struct coflow)));
}

void coflow_join(struct network *network, struct message *message)
{
    struct coflows *coflows = network->coflows;
    struct forming *forming = map_add(&coflows->forming, &message->transfer.envelope.channel, NULL);
    if (!forming->coflow)
        forming->coflow = take_coflow(coflows);
    struct coflow *coflow = forming->coflow;
    *array_push(&coflow->members) = message;
    if (coflow->members.count < (size_t)message->transfer.coflow_size)
        return;
    map_remove(&coflows->forming, forming);
    coflow->own = (struct message){.transfer = message->transfer};
    launch(network, coflow);
}

/* A pipeline's connections do not hold each other up: buffers absorb a short jam. */
void coflow_start_pipeline(struct network *network, struct message *own)
{
    struct coflow *coflow = OWNER_OF(own, struct coflow, own);
    array_each (member, &coflow->members) {
        struct link_path path = message_path(network, *member);
        (*member)->latency_ps = path.latency_ps;
        coflow_wait_for(coflow, *member);
        message_start_flow(network, *member, path.links, NULL, path.count);
    }
}

static void finish(struct network *network, struct coflow *coflow)
{
    const struct message *own = &coflow->own;
    array_each (member, &coflow->members) {
        struct message *message = *member;
        int64_t rest_ps = coflow->due_ps < 0 ? 0 : message->earliest_ps - coflow->due_ps;
        /* A member due to leave before the flow's end leaves now, with that much less latency. */
        if (rest_ps < 0)
            message->latency_ps =
                message->latency_ps > -rest_ps ? message->latency_ps + rest_ps : 0;
        message->transfer.start_ps = own->transfer.start_ps;
        message->transfer.path_ps = own->transfer.path_ps;
        message_wait(network, message, STAGE_LEAVING, rest_ps > 0 ? rest_ps : 0);
    }
    coflow->members.count = 0;
    *array_push(&network->coflows->spare) = coflow;
}

void coflow_end_flow(struct network *network, struct message *message)
{
    struct coflow *coflow = OWNER_OF(message->partner, struct coflow, own);
    if (--coflow->flowing == 0)
        finish(network, coflow);
}
