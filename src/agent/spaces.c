#include "agent/spaces.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "process/procfs.h"

enum {
    MAX_NAMED = 3
};

void spaces_init(struct spaces *spaces)
{
    *spaces = (struct spaces){.by_pid = MAP_OF(struct space)};
}

static void free_space(struct space *space)
{
    array_free(&space->mappings);
    array_free(&space->pieces);
}

void spaces_free(struct spaces *spaces)
{
    map_each (struct space, space, &spaces->by_pid)
        free_space(space);
    map_free(&spaces->by_pid);
}

struct space *spaces_get(struct spaces *spaces, int32_t pid)
{
    bool added;
    struct space *space = map_add(&spaces->by_pid, &pid, &added);
    spaces->ever_seen += added;
    space->found_gone = false;
    return space;
}

void spaces_fork(struct spaces *spaces, int32_t pid, int32_t parent_pid)
{
    struct space *child = spaces_get(spaces, pid);
    const struct space *parent = map_find(&spaces->by_pid, &parent_pid);
    child->mappings.count = child->pieces.count = 0;
    if (parent)
        array_each (mapping, &parent->mappings)
            *array_push(&child->mappings) = *mapping;
}

void spaces_prune(struct spaces *spaces)
{
    struct map kept = MAP_OF(struct space);
    map_each (struct space, space, &spaces->by_pid) {
        if (space->found_gone) {
            free_space(space);
        } else {
            space->found_gone = kill(space->key, 0) < 0 && errno == ESRCH;
            array_each (mapping, &space->mappings)
                module_mark_mapped(mapping->module);
            *(struct space *)map_add(&kept, &space->key, NULL) = *space;
        }
    }
    map_free(&spaces->by_pid);
    spaces->by_pid = kept;
}

int64_t spaces_count_running(const struct spaces *spaces, struct buffer *names)
{
    int64_t count = 0;
    struct buffer status = {0};
    map_each (struct space, space, &spaces->by_pid) {
        if (!proc_read_all(space->key, "status", &status) ||
            !strstr(buffer_text(&status), "\nVmSize:")) /* a zombie has none */
            continue;
        const char *name = status.data + strlen("Name:\t");
        if (count++ < MAX_NAMED)
            buffer_add_item(names, "%.*s", (int)strcspn(name, "\n"), name);
    }
    buffer_free(&status);
    return count;
}

static size_t count_starting_below(const struct space *space, uint64_t address)
{
    return array_count_below(space->mappings.items, space->mappings.count,
                             sizeof *space->mappings.items, address);
}

/* Replaces the mappings [first, last) with `count` others. */
static void splice(struct space *space, size_t first, size_t last, const struct mapping *others,
                   size_t count)
{
    size_t after = space->mappings.count - last;
    for (size_t i = 0; i < count; i++)
        array_push(&space->mappings);
    struct mapping *all = space->mappings.items;
    memmove(all + first + count, all + last, after * sizeof *all);
    memcpy(all + first, others, count * sizeof *all);
    space->mappings.count = first + count + after;
}

void space_map(struct space *space, struct mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    const struct mapping *all = space->mappings.items;
    size_t first = count_starting_below(space, mapping.start);
    size_t last = count_starting_below(space, mapping.end);
    struct mapping pieces[3];
    size_t count = 0;
    if (first > 0 && all[first - 1].end > mapping.start) {
        pieces[count] = all[--first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (last > first && all[last - 1].end > mapping.end) {
        pieces[count] = all[last - 1];
        pieces[count].offset += mapping.end - pieces[count].start;
        pieces[count++].start = mapping.end;
    }
    splice(space, first, last, pieces, count);
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
    size_t after = count_starting_below(space, address + 1);
    const struct mapping *mapping = after ? &space->mappings.items[after - 1] : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}

static size_t count_pieces_below(const struct space *space, uint64_t address)
{
    return array_count_below(space->pieces.items, space->pieces.count, sizeof *space->pieces.items,
                             address);
}

void space_add_pieces(struct space *space, const struct piece *pieces, size_t count)
{
    size_t first = count_pieces_below(space, pieces->copy), after = space->pieces.count - first;
    for (size_t i = 0; i < count; i++)
        array_push(&space->pieces);
    memmove(space->pieces.items + first + count, space->pieces.items + first,
            after * sizeof *pieces);
    memcpy(space->pieces.items + first, pieces, count * sizeof *pieces);
}

const struct piece *space_find_piece(const struct space *space, uint64_t address)
{
    size_t after = count_pieces_below(space, address + 1);
    const struct piece *piece = after ? &space->pieces.items[after - 1] : NULL;
    return piece && address - piece->copy < piece->size ? piece : NULL;
}
