/* Finding the members of the process groups that a trace names. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "sim/registry.h"

struct resolver {
    struct registry *registry;
    const json_t *file;
    json_t *declared; /* by name, as PyTorch describes them */
    const struct reading_rules *rules;
};

static void tell_missing(const struct resolver *resolver, const char *name, json_int_t size,
                         int32_t present)
{
    if (size > present)
        resolver->rules->warn(resolver->rules->context, DEGRADED_RANKS_MISSING,
                              path_of("the group `%.80s` has %lld members, of which only %d have "
                                      "a trace; its collectives are run among those",
                                      name, size, present)
                                  .text);
}

/* Leaves out the ranks that have no trace. */
static int read_members(struct group *group, const json_t *list, int32_t ranks, struct error *err)
{
    if (!json_is_array(list))
        return error_set(err, "its members must be a list of ranks");
    if (!json_array_size(list))
        return 0;
    group->size = 0;
    group->members = memory_new(json_array_size(list), sizeof *group->members);
    bool *is_listed = memory_new((size_t)ranks, sizeof *is_listed);
    size_t i;
    json_t *item;
    json_array_foreach (list, i, item) {
        json_int_t rank = json_is_integer(item) ? json_integer_value(item) : -1;
        if (rank >= ranks)
            continue;
        if (rank < 0 || is_listed[rank])
            break;
        group->listed = (size_t)group->size < i ? 0 : group->listed;
        is_listed[rank] = true;
        group->members[group->size++] = (int32_t)rank;
    }
    free(is_listed);
    if (i < json_array_size(list))
        return error_set(
            err, "its entry %zu must be a rank from 0, as a plain whole number, and not repeated",
            i + 1);
    return group->size ? 0
                       : error_set(err, "it has none of the ranks 0 to %d, which the traces are",
                                   ranks - 1);
}

static json_t *declared_groups(const struct buffer *lists)
{
    json_t *groups = json_object(), *item;
    for (size_t at = 0, i; at < lists->size; at += strlen(lists->data + at) + 1) {
        json_t *list = json_loads(lists->data + at, 0, NULL);
        json_array_foreach (list, i, item)
            if (json_get_text(item, "pg_name"))
                json_object_set(groups, json_get_text(item, "pg_name"), item);
        json_decref(list);
    }
    return groups;
}

static const struct group *find_group(const struct resolver *resolver, const char *name,
                                      struct error *err)
{
    const json_t *given = json_object_get(resolver->file, name),
                 *declared = given ? NULL : json_object_get(resolver->declared, name),
                 *list = given ? given : json_object_get(declared, "ranks");
    const struct group *known = given ? map_find(&resolver->registry->groups, &name) : NULL;
    struct group group = {name, resolver->rules->ranks};
    json_int_t listed = group.listed =
        json_array_size(list) ? (json_int_t)json_array_size(list)
                              : json_integer_value(json_object_get(declared, "group_size"));
    if (!list && !text_equal(name, EVERYONE)) {
        error_set(err,
                  "its process group '%s' is not declared; list the members in a file for "
                  "--comm-group-configuration, as {\"%s\": [0, 1]}",
                  name, name);
        return NULL;
    }
    if (!known && list && read_members(&group, list, group.size, err) < 0) {
        free(group.members);
        error_prepend(err, "the process group '%s'%s", name,
                      given ? " of the comm-group file" : "");
        return NULL;
    }
    known = known ? known : registry_add_group(resolver->registry, group, err);
    if (known)
        tell_missing(resolver, name, listed, known->size);
    return known;
}

/* The group of the ranks that differ from `rank` only in dimensions that are not `idle`. */
static const struct group *cut_from_grid(struct registry *registry, int32_t rank, uint32_t idle)
{
    const struct grid *grid = &registry->grid;
    struct path along = {""};
    struct group group = {.size = 1, .idle_dimensions = idle};
    int32_t first = rank, stride = 1;
    for (int i = 0; i < grid->count; stride *= grid->extents[i++]) {
        if (idle >> i & 1)
            continue;
        along = path_of("%s-%d", along.text, i);
        first -= rank / stride % grid->extents[i] * stride;
        group.size *= grid->extents[i];
    }
    group.key =
        pool_printf(registry->strings, "dim%s@%d", *along.text ? along.text : "-none", first);
    if (map_find(&registry->groups, &group.key))
        return map_find(&registry->groups, &group.key);
    group.members = memory_new((size_t)group.size, sizeof *group.members);
    for (int32_t member = 0; member < group.size; member++) {
        int32_t rest = member;
        group.members[member] = first;
        stride = 1;
        for (int i = 0; i < grid->count; stride *= grid->extents[i++]) {
            int32_t extent = idle >> i & 1 ? 1 : grid->extents[i];
            group.members[member] += rest % extent * stride;
            rest /= extent;
        }
    }
    return registry_add_group(registry, group, &(struct error){0});
}

/* As in ASTRA-sim, involved_dim counts only where no group is named. */
static uint32_t idle_in_grid(const struct resolver *resolver, const struct task *task,
                             uint32_t idle)
{
    const struct grid *grid = &resolver->registry->grid;
    uint32_t kept = 0;
    if (!idle || !text_equal(task->group, EVERYONE) || json_object_get(resolver->file, EVERYONE))
        return 0;
    for (int i = 0; i < grid->count; i++)
        kept |= grid->extents[i] > 1 ? idle & 1U << i : 0;
    return grid->count ? kept : idle;
}

struct membership {
    struct membership_key {
        const char *group; /* pooled */
        uint64_t idle_dimensions;
    } key;
    const char *group;
    bool is_member;
};

static int join(const struct resolver *resolver, struct membership *membership, struct error *err)
{
    const struct reading_rules *rules = resolver->rules;
    uint32_t idle = (uint32_t)membership->key.idle_dimensions;
    if (idle && !resolver->registry->grid.count)
        rules->warn(rules->context, DEGRADED_NOT_MODELLED,
                    "involved_dim leaves out dimensions, but no network file arranges the ranks in "
                    "any, so the collectives span them all");
    const struct group *group = idle && resolver->registry->grid.count
                                    ? cut_from_grid(resolver->registry, rules->rank, idle)
                                    : find_group(resolver, membership->key.group, err);
    if (!group)
        return -1;
    membership->group = group->key;
    membership->is_member = group_place(group, rules->rank) >= 0;
    return 0;
}

int registry_resolve_groups(struct registry *registry, struct workload *workload,
                            const json_t *file, const struct reading_rules *rules,
                            struct error *err)
{
    struct resolver resolver = {registry, file, declared_groups(&workload->declared_groups), rules};
    struct map known = MAP_OF(struct membership);
    size_t outside = 0;
    int result = 0;
    array_each (task, &workload->tasks) {
        if (task->kind != TASK_COLLECTIVE)
            continue;
        bool added;
        uint32_t idle = workload->listings.items[task - workload->tasks.items].idle_dimensions;
        struct membership *membership = map_add(
            &known, &(struct membership_key){task->group, idle_in_grid(&resolver, task, idle)},
            &added);
        if (added && join(&resolver, membership, err) < 0) {
            result = error_wrap(err, "%s", task_label(task).text);
            break;
        }
        task->group = membership->group;
        task->kind = membership->is_member ? task->kind : TASK_DELAY;
        outside += !membership->is_member;
    }
    if (outside)
        rules->warn(rules->context, DEGRADED_NOT_MODELLED,
                    path_of("%zu collectives belong to a group that the rank is not in, so they "
                            "only last their recorded time",
                            outside)
                        .text);
    json_decref(resolver.declared);
    map_free(&known);
    return result;
}
