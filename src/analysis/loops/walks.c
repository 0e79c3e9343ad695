#include "analysis/loops/walks.h"

#include "base/memory.h"

struct walked *walks_of(const struct pivot *pivot)
{
    struct walked *walks = memory_new(pivot->walks.count, sizeof *walks);
    const struct walked **latest = memory_new(pivot->tracks.count, sizeof *latest);
    array_each (row, &pivot->walks) {
        walks[row->id] =
            (struct walked){row, .previous = row->spacing_ns ? latest[row->track] : NULL};
        latest[row->track] = &walks[row->id];
    }
    array_each (access, &pivot->accesses) {
        struct walked *walked = &walks[access->walk];
        if (!walked->accesses.count)
            walked->accesses.items = access;
        walked->accesses.count += access == walked->accesses.items + walked->accesses.count;
    }
    free(latest);
    return walks;
}

const struct access_facts *access_at(const struct walked *walked, int64_t site)
{
    array_each (access, &walked->accesses)
        if (access->facts.site == site)
            return &access->facts;
    return NULL;
}
