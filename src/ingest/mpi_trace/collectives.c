/* Joins the ranks' parts into collectives: the members of a group call them in the same order. */
#include "base/text.h"
#include "comm/collective.h"
#include "ingest/mpi_trace/tracing.h"
#include "run/schema.h"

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

void tracing_match_collectives(struct tracing *tracing)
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
        struct turn *count = map_add(&counts, &(struct turn_key){part->group, part->rank}, NULL);
        int64_t number = count->value++;
        bool added;
        struct turn *row = map_add(&rows, &(struct turn_key){part->group, number}, &added);
        if (added) {
            const struct traced_group *group = map_find(&tracing->groups, &part->group);
            row->value = (int64_t)pivot->collectives.count;
            *array_push(&pivot->collectives) = (struct collective_row){
                .type = collective_names[form->type],
                .algorithm = algorithm_of(form->type, NULL)->name,
                .group = part->group,
                .number = number,
                .members = group->size,
                .root = part->peer,
            };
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
