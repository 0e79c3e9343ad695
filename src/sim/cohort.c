#include "sim/cohort.h"

#include "base/memory.h"

struct forming {
    uint64_t key; /* its channel */
    struct cohort *cohort;
};

struct cohorts *cohorts_open(void)
{
    struct cohorts *cohorts = memory_new(1, sizeof *cohorts);
    cohorts->forming = MAP_OF(struct forming);
    return cohorts;
}

void cohorts_close(struct cohorts *cohorts)
{
    array_each (cohort, &cohorts->all) {
        array_each (pace, &(*cohort)->paces)
            array_free(&(*pace)->flows);
        array_free(&(*cohort)->paces);
        array_free(&(*cohort)->members);
        free(*cohort);
    }
    map_free(&cohorts->forming);
    array_free(&cohorts->all);
    array_free(&cohorts->spare);
    free(cohorts);
}

void cohort_count_on(struct cohort *cohort, struct passage *passage)
{
    passage->stage = STAGE_IN_COHORT;
    passage->partner = &cohort->own;
    cohort->flowing++;
}

/* The critical path goes through the member that came last. */
static void launch(struct network *network, struct cohort *cohort)
{
    struct transfer *last = &cohort->own.transfer;
    array_each (member, &cohort->members)
        if ((*member)->transfer.start_ps == last->start_ps &&
            (*member)->transfer.path_ps > last->path_ps)
            last->path_ps = (*member)->transfer.path_ps;
    cohort->due_ps = -1;
    if (last->bond == BOND_PIPELINE)
        passage_wait(network, &cohort->own, STAGE_COHORT_LAUNCHING, last->toll.delay_ps);
    else
        (last->bond == BOND_RING ? long_flows_of_ring : long_flow_of_mesh)(network, cohort);
}

static struct cohort *take_cohort(struct cohorts *cohorts)
{
    return cohorts->spare.count
               ? cohorts->spare.items[--cohorts->spare.count]
               : (*array_push(&cohorts->all) = memory_new(1, sizeof(struct cohort)));
}

void cohort_join(struct network *network, struct passage *passage)
{
    struct cohorts *cohorts = network->cohorts;
    struct forming *forming = map_add(&cohorts->forming, &passage->transfer.envelope.channel, NULL);
    struct cohort *cohort = forming->cohort =
        forming->cohort ? forming->cohort : take_cohort(cohorts);
    *array_push(&cohort->members) = passage;
    if (cohort->members.count < (size_t)passage->transfer.cohort)
        return;
    map_remove(&cohorts->forming, forming);
    cohort->own = (struct passage){.transfer = passage->transfer};
    launch(network, cohort);
}

/* Its connections do not hold each other up, as buffers let one catch up after a short jam. */
void cohort_start_pipeline(struct network *network, struct passage *own)
{
    struct cohort *cohort = OWNER_OF(own, struct cohort, own);
    array_each (member, &cohort->members) {
        struct way way = way_of(network, *member);
        (*member)->latency_ps = way.latency_ps;
        cohort_count_on(cohort, *member);
        passage_flow(network, *member, way.links, NULL, way.count);
    }
}

static void finish(struct network *network, struct cohort *cohort)
{
    const struct passage *own = &cohort->own;
    array_each (member, &cohort->members) {
        struct passage *passage = *member;
        int64_t rest_ps = cohort->due_ps < 0 ? 0 : passage->earliest_ps - cohort->due_ps;
        /* It may have left before the flow's end, but no member has ended. */
        if (rest_ps < 0)
            passage->latency_ps =
                passage->latency_ps > -rest_ps ? passage->latency_ps + rest_ps : 0;
        passage->transfer.start_ps = own->transfer.start_ps;
        passage->transfer.path_ps = own->transfer.path_ps;
        passage_wait(network, passage, STAGE_LEAVING, rest_ps > 0 ? rest_ps : 0);
    }
    cohort->members.count = 0;
    *array_push(&network->cohorts->spare) = cohort;
}

void cohort_end_flow(struct network *network, struct passage *passage)
{
    struct cohort *cohort = OWNER_OF(passage->partner, struct cohort, own);
    if (--cohort->flowing == 0)
        finish(network, cohort);
}
