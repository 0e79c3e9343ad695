#include "symbols/loops/sites.h"

#include <math.h>

#include "base/array.h"
#include "base/statistics.h"

#define LEAST_REGULAR_SHARE 0.6 /* of the steps; the others lead to the next row */
enum {
    NEAR_STEPS = 4,
    NEAR_BYTES = 2 * LINE_BYTES,
};

/* A site, and the group that it has joined. */
struct member {
    struct access access;
    int64_t offset; /* from the group's first member, within one step */
    size_t group;
};

static void find_pattern(const struct site *site, struct access_facts *facts)
{
    size_t count = site->whole_known > 1 ? (size_t)site->whole_known - 1 : 0, most = 0;
    int64_t steps[ADDRESSES_OF_SITE];
    double distances[ADDRESSES_OF_SITE];
    for (size_t i = 0; i < count; i++) {
        steps[i] = (int64_t)(site->addresses[i + 1] - site->addresses[i]);
        distances[i] = fmin(fabs((double)steps[i]), 0x1p48);
        size_t alike = 0;
        for (size_t j = 0; j <= i; j++)
            alike += steps[j] == steps[i];
        facts->step = alike > most ? steps[i] : facts->step;
        most = alike > most ? alike : most;
    }
    /* A single step may be any distance at all, unless it is short. */
    if (!count || (count == 1 && distances[0] > NEAR_BYTES)) {
        facts->step = 0;
    } else if ((double)most >= LEAST_REGULAR_SHARE * (double)count &&
               fabs((double)facts->step) < 0x1p40) {
        facts->pattern = facts->step ? PATTERN_REGULAR : PATTERN_FIXED;
    } else {
        facts->pattern = PATTERN_IRREGULAR;
        facts->step = (int64_t)lower_median(distances, count);
    }
}

static struct access access_of(const struct site *site)
{
    struct access access = {
        {.site = (int64_t)site->key,
         .address = (int64_t)site->addresses[0],
         .count = site->whole_count * site->lanes,
         .used_bytes = site->bytes,
         .is_written = site->is_written,
         .is_atomic = site->is_atomic,
         .is_awaited = site->is_awaited},
        site->is_doubtful,
    };
    find_pattern(site, &access.facts);
    if (access.facts.pattern != PATTERN_REGULAR || access.facts.step % site->lanes == 0)
        access.facts.step /= site->lanes;
    return access;
}

/* Sets the member's offset if it moves with the leader. */
static bool joins(struct member *member, const struct access_facts *leader)
{
    const struct access_facts *own = &member->access.facts;
    int64_t step = llabs(leader->step),
            distance = (int64_t)((uint64_t)own->address - (uint64_t)leader->address);
    bool is_regular = own->pattern == PATTERN_REGULAR;
    if (own->pattern != leader->pattern || (is_regular && own->step != leader->step) ||
        fabs((double)distance) > (double)(NEAR_BYTES + is_regular * NEAR_STEPS * step))
        return false;
    member->offset = is_regular ? (distance % step + step) % step : distance;
    return true;
}

static int by_group_and_offset(const void *a_pointer, const void *b_pointer)
{
    const struct member *a = a_pointer, *b = b_pointer;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->offset, b->offset);
}

static int by_site(const void *a, const void *b)
{
    return COMPARE(((const struct member *)a)->access.facts.site,
                   ((const struct member *)b)->access.facts.site);
}

/* The members come in order of their offsets. */
static void merge(struct access *group, const struct member *members, size_t count)
{
    struct access_facts *facts = &group->facts;
    int64_t used_until = members->offset, fetched_until = used_until;
    facts->used_bytes = 0;
    for (const struct member *member = members; member < members + count; member++) {
        const struct access_facts *own = &member->access.facts;
        int64_t start = member->offset > used_until ? member->offset : used_until,
                end = member->offset + own->used_bytes;
        if (end > start) {
            facts->used_bytes += end - start;
            used_until = end;
        }
        for (fetched_until = fetched_until > start ? fetched_until : start; fetched_until < end;
             fetched_until += LINE_BYTES)
            facts->fetched_bytes += LINE_BYTES;
        facts->is_written |= own->is_written;
        facts->is_atomic |= own->is_atomic;
        facts->is_awaited |= own->is_awaited;
        group->is_doubtful |= member->access.is_doubtful;
    }
    int64_t step = llabs(facts->step);
    if (facts->pattern != PATTERN_UNKNOWN && step < facts->fetched_bytes)
        facts->fetched_bytes = step;
    if (facts->pattern == PATTERN_REGULAR && step < facts->used_bytes)
        facts->used_bytes = step;
}

size_t sites_group(const struct map *sites, struct access accesses[MOST_ACCESSES])
{
    ARRAY(struct member) members = {0};
    map_each (struct site, site, sites) {
        struct access access = access_of(site);
        enum access_pattern pattern = (enum access_pattern)access.facts.pattern;
        bool tells = pattern == PATTERN_FIXED     ? site->is_written
                     : pattern == PATTERN_UNKNOWN ? site->is_awaited || site->is_written
                                                  : true;
        if (site->whole_known && tells)
            array_push(&members)->access = access;
    }
    array_sort(&members, by_site);
    size_t count = 0;
    array_each (member, &members) {
        while (member->group < count && !joins(member, &accesses[member->group].facts))
            member->group++;
        if (member->group == count && count < MOST_ACCESSES)
            accesses[count++] = member->access;
    }
    array_sort(&members, by_group_and_offset);
    for (size_t group = 0, first = 0, end = 0; group < count; group++, first = end) {
        while (end < members.count && members.items[end].group == group)
            end++;
        merge(&accesses[group], members.items + first, end - first);
    }
    array_free(&members);
    return count;
}
