#include "inject/count/arena.h"

#include <string.h>
#include <sys/mman.h>

#include "inject/preload.h"

#define REACH (INT64_C(2040) << 20)
#define LOWEST_ADDRESS (UINT64_C(1) << 16)
#define PROBE_STEP (UINT64_C(4) << 20)
enum {
    INDEX_BITS = 18,
    MOST_BYTES_PER_INSTRUCTION = 192, /* one that is a block of its own, with its links */
    MOST_PIECES_PER_INSTRUCTION = 10,
};
_Static_assert(1 << INDEX_BITS > MOST_ARENAS * ARENA_BLOCKS, "the index always has a free slot");

struct arena arenas[MOST_ARENAS];
static struct block **index_by_start;
#define INDEX_BYTES (sizeof(struct block *) << INDEX_BITS)

struct arena_tables {
    struct block blocks[ARENA_BLOCKS];
    struct piece pieces[ARENA_PIECES];
    struct link links[2 * ARENA_BLOCKS];
};

bool arenas_prepare(void)
{
    index_by_start = index_by_start ? index_by_start : map_table(INDEX_BYTES);
    return index_by_start;
}

void arenas_unmap(void)
{
    for (struct arena *arena = arenas; arena < arenas + MOST_ARENAS; arena++) {
        if (arena->memory)
            unmap_raw(arena->memory, sizeof *arena->memory);
        if (arena->blocks)
            unmap_raw(arena->blocks, sizeof(struct arena_tables));
        *arena = (struct arena){0};
    }
    if (index_by_start)
        unmap_raw(index_by_start, INDEX_BYTES);
    index_by_start = NULL;
}

static bool map_tables(struct arena *arena)
{
    struct arena_tables *tables = arena->blocks ? NULL : map_table(sizeof *tables);
    if (tables)
        *arena = (struct arena){
            .blocks = tables->blocks, .pieces = tables->pieces, .links = tables->links};
    return arena->blocks;
}

bool arena_reaches(const struct arena *arena, uint64_t address)
{
    int64_t distance = (int64_t)(address - (uint64_t)arena->memory);
    return distance > -REACH && distance < REACH;
}

static struct arena_memory *map_at(uint64_t address)
{
    /* Without MAP_FIXED the address is only a wish. */
    void *memory = map_raw((void *)address, sizeof(struct arena_memory),
                           PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (memory == MAP_FAILED)
        return NULL;
    if (!address || (uint64_t)memory == address)
        return memory;
    unmap_raw(memory, sizeof(struct arena_memory));
    return NULL;
}

/* Maps only below the file: above a program grows its heap, and above the libraries the stack. */
static struct arena_memory *map_below(const struct extent *extent)
{
    struct arena_memory *memory = NULL;
    for (uint64_t distance = sizeof *memory + LOWEST_ADDRESS;
         !memory && distance + LOWEST_ADDRESS <= extent->image_start &&
         distance + extent->end - extent->image_start < REACH;
         distance += PROBE_STEP + (distance / 8 & -PROBE_STEP))
        memory = map_at(extent->image_start - distance);
    return memory;
}

struct arena *arena_near(const struct extent *extent)
{
    for (struct arena *arena = arenas; arena < arenas + MOST_ARENAS; arena++) {
        if (!arena->memory) {
            if (map_tables(arena))
                arena->memory = extent ? map_below(extent) : map_at(0);
            return arena->memory ? arena : NULL;
        }
        if (!extent ||
            (arena_reaches(arena, extent->image_start) && arena_reaches(arena, extent->end)))
            return arena;
    }
    return NULL;
}

bool arena_is_full(const struct arena *arena)
{
    return arena->top &&
           (arena->memory->code + ARENA_CODE_BYTES - arena->top <
                (long)MOST_INSTRUCTIONS * MOST_BYTES_PER_INSTRUCTION ||
            arena->block_count + (size_t)2 * MOST_INSTRUCTIONS > ARENA_BLOCKS ||
            arena->piece_count + (size_t)MOST_INSTRUCTIONS * MOST_PIECES_PER_INSTRUCTION >
                ARENA_PIECES);
}

void arenas_empty(void)
{
    each_arena (arena) {
        if (arena->block_count)
            memset(index_by_start, 0, INDEX_BYTES);
        memset(arena->memory->counters, 0, arena->block_count * sizeof(int64_t));
        arena->top = NULL;
        arena->block_count = arena->piece_count = arena->link_count = 0;
        arena->constant_count = arena->pieces_taken = 0;
    }
}

/* Neighbours in the code stay neighbours here, so that few of the index's pages are touched. */
static struct block **slot_of(uint64_t start)
{
    size_t mask = (1 << INDEX_BITS) - 1, slot = start / 8 & mask;
    while (index_by_start[slot] && index_by_start[slot]->start != start)
        slot = (slot + 1) & mask;
    return &index_by_start[slot];
}

struct block *block_at(uint64_t start)
{
    return *slot_of(start);
}

struct block *arena_add_block(struct arena *arena, uint64_t start)
{
    struct block *block = &arena->blocks[arena->block_count++];
    *block = (struct block){.start = start};
    return *slot_of(start) = block;
}

struct block *arena_add_counter(struct arena *arena, const struct block *beside)
{
    struct block *block = &arena->blocks[arena->block_count++];
    *block =
        (struct block){.start = UINT64_MAX, .entry = beside->entry, .function = beside->function};
    return block;
}

const struct piece *piece_around(uint64_t address, struct arena **holder)
{
    each_arena (arena) {
        if (address < (uint64_t)arena->memory->code || address >= (uint64_t)arena->top)
            continue;
        size_t first = 0;
        for (size_t end = arena->piece_count; end - first > 1;) {
            size_t middle = first + (end - first) / 2;
            if (arena->pieces[middle].copy <= address)
                first = middle;
            else
                end = middle;
        }
        *holder = arena;
        return &arena->pieces[first];
    }
    return NULL;
}
