/* Bounds the table of frames, which grows with every sample where each stack is new. Rare stacks
 * that end in the same two frames are laid side by side in the order of the call tree, and of each
 * run of them one is drawn, by weight, to stand for all. So every stack that stays did occur, each
 * function keeps its own time and its callers, and the outer frames keep theirs without bias. */
#include "ingest/journal/merge_stacks.h"

#include <math.h>

#include "base/map.h"
#include "base/memory.h"
#include "run/schema.h"

/* A stack with more than this share of all is never merged. */
#define RARE_SHARE 0.002

struct distinct {
    struct distinct_key {
        int64_t frame, cut;
    } key;
    struct merge_key {
        int64_t leaf, caller, root; /* locations */
        int64_t cut;                /* 1 if unwinding stopped early */
    } merge_key;
    int64_t position; /* in the tree, depth first */
    double weight;
    int64_t survivor; /* a frame */
};

struct merger {
    struct pivot *pivot;
    struct map stacks;       /* struct distinct */
    struct distinct **order; /* by merge_key, and then by position */
    double total_weight, least_weight;
    bool *is_kept; /* of each frame */
};

static int by_key_and_position(const void *a_pointer, const void *b_pointer)
{
    const struct distinct *a = *(struct distinct *const *)a_pointer;
    const struct distinct *b = *(struct distinct *const *)b_pointer;
    int order = memcmp(&a->merge_key, &b->merge_key, sizeof a->merge_key);
    return order ? order : COMPARE(a->position, b->position);
}

/* Parents come before their children, so one pass sums the subtrees and one lays them out. */
static void place_in_tree(struct merger *merger)
{
    const struct frame_row *frames = merger->pivot->frames.items;
    size_t count = merger->pivot->frames.count;
    struct node {
        int64_t size, position, next_child, root;
    } *nodes = memory_new(count, sizeof *nodes), top = {0};
    for (size_t i = count; i-- > 0;) {
        nodes[i].size++;
        (frames[i].parent == NO_ROW ? &top : &nodes[frames[i].parent])->size += nodes[i].size;
    }
    for (size_t i = 0; i < count; i++) {
        struct node *parent = frames[i].parent == NO_ROW ? &top : &nodes[frames[i].parent];
        nodes[i].position = parent->next_child;
        nodes[i].next_child = nodes[i].position + 1;
        nodes[i].root = parent == &top ? frames[i].location : parent->root;
        parent->next_child += nodes[i].size;
    }
    map_each (struct distinct, stack, &merger->stacks) {
        const struct frame_row *frame = &frames[stack->key.frame];
        stack->position = nodes[frame->id].position;
        stack->merge_key = (struct merge_key){
            frame->location, frame->parent == NO_ROW ? NO_ROW : frames[frame->parent].location,
            nodes[frame->id].root, stack->key.cut};
    }
    free(nodes);
}

/* The total of each metric. For CPU time, the first, that is the sum of all stacks. For the others
 * it is that of the heaviest thread times the number of ranks. */
static double *weigh_metrics(const struct pivot *pivot)
{
    size_t metrics = pivot->metrics.count;
    double *totals = memory_new(metrics, sizeof *totals),
           *of_track = memory_new(metrics * pivot->tracks.count, sizeof *of_track);
    array_each (row, &pivot->stacks) {
        double *own = &of_track[(size_t)row->track * metrics + (size_t)row->metric];
        *own += stack_weight(row);
        totals[row->metric] = row->metric
                                  ? fmax(totals[row->metric], *own * (double)pivot->ranks.count)
                                  : totals[0] + stack_weight(row);
    }
    free(of_track);
    return totals;
}

/* Each metric weighs as much as the first, or idle threads would make every other stack rare. */
static void weigh_stacks(struct merger *merger)
{
    double *totals = weigh_metrics(merger->pivot);
    array_each (row, &merger->pivot->stacks) {
        struct distinct *stack =
            map_add(&merger->stacks, &(struct distinct_key){row->frame, row->cut}, NULL);
        stack->weight += stack_weight(row) * (fmax(1, totals[0]) / fmax(1, totals[row->metric]));
    }
    merger->total_weight = fmax(1, totals[0]);
    free(totals);
}

static void list_stacks(struct merger *merger)
{
    weigh_stacks(merger);
    place_in_tree(merger);
    merger->order = memory_new(merger->stacks.count, sizeof(struct distinct *));
    merger->least_weight = merger->total_weight;
    map_each (struct distinct, stack, &merger->stacks) {
        merger->order[map_index(&merger->stacks, stack)] = stack;
        if (stack->weight > 0 && stack->weight < merger->least_weight)
            merger->least_weight = stack->weight;
    }
    qsort(merger->order, merger->stacks.count, sizeof(struct distinct *), by_key_and_position);
}

/* Draws one of the rare stacks from `first` on, until they weigh enough. Returns where they end. */
static size_t merge_run(struct merger *merger, size_t first, double enough)
{
    struct distinct **order = merger->order;
    int64_t survivor = order[first]->key.frame;
    size_t end = first;
    for (double sum = 0;
         end < merger->stacks.count && sum < enough &&
         memcmp(&order[first]->merge_key, &order[end]->merge_key, sizeof(struct merge_key)) == 0;
         end++) {
        if (order[end]->weight >= enough)
            continue;
        sum += order[end]->weight;
        double seed[] = {(double)order[end]->position, merger->total_weight};
        if ((double)hash_bytes(seed, sizeof seed) * 0x1p-64 * sum < order[end]->weight)
            survivor = order[end]->key.frame;
    }
    for (size_t i = first; i < end; i++)
        order[i]->survivor = order[i]->weight >= enough ? order[i]->key.frame : survivor;
    return end;
}

/* Returns how many frames the survivors have. */
static size_t choose_survivors(struct merger *merger, double enough)
{
    const struct frame_row *frames = merger->pivot->frames.items;
    size_t kept = 0;
    for (size_t next = 0; next < merger->stacks.count;)
        next = merge_run(merger, next, enough);
    memset(merger->is_kept, 0, merger->pivot->frames.count);
    map_each (struct distinct, stack, &merger->stacks) {
        for (int64_t at = stack->survivor; at != NO_ROW && !merger->is_kept[at]; kept++) {
            merger->is_kept[at] = true;
            at = frames[at].parent;
        }
    }
    return kept;
}

static void drop_frames(struct merger *merger)
{
    struct pivot *pivot = merger->pivot;
    int64_t *rows = memory_new(pivot->frames.count, sizeof *rows), count = 0;
    array_each (frame, &pivot->frames) {
        struct frame_row old = *frame;
        if (!merger->is_kept[old.id])
            continue;
        rows[old.id] = count;
        pivot->frames.items[count] = (struct frame_row){
            count, old.parent == NO_ROW ? NO_ROW : rows[old.parent], old.location};
        count++;
    }
    pivot->frames.count = (size_t)count;
    array_each (row, &pivot->stacks) {
        const struct distinct *stack =
            map_find(&merger->stacks, &(struct distinct_key){row->frame, row->cut});
        row->merged = stack->survivor != row->frame ? row->count : row->merged;
        row->frame = rows[stack->survivor];
    }
    free(rows);
}

/* Keeps the stacks' time only to a slot, or their rows would still grow with every sample. */
static void coarsen_time(struct pivot *pivot)
{
    struct slot {
        struct slot_key {
            int64_t rank, number;
        } key;
        int64_t first_bucket;
    };
    struct map slots = MAP_OF(struct slot);
    int64_t width_ns = pivot_merged_slot_ns(pivot);
    array_each (row, &pivot->stacks) {
        const struct bucket_row *bucket = &pivot->buckets.items[row->bucket];
        bool added;
        struct slot *slot =
            map_add(&slots, &(struct slot_key){bucket->rank, bucket->start_ns / width_ns}, &added);
        slot->first_bucket = added ? row->bucket : slot->first_bucket;
        row->bucket = row->merged ? slot->first_bucket : row->bucket;
    }
    map_free(&slots);
}

static int by_place(const void *a_pointer, const void *b_pointer)
{
    const struct stack_row *a = a_pointer, *b = b_pointer;
    return a->bucket != b->bucket ? COMPARE(a->bucket, b->bucket)
           : a->state != b->state ? COMPARE(a->state, b->state)
                                  : memcmp(a, b, offsetof(struct stack_row, count));
}

static void join_equal_rows(struct pivot *pivot)
{
    struct stack_row *last = NULL;
    array_sort(&pivot->stacks, by_place);
    array_each (row, &pivot->stacks) {
        if (last && by_place(last, row) == 0) {
            last->count = (last->count + row->count) % MAX_AMOUNT;
            last->weight = (last->weight + row->weight) % MAX_AMOUNT;
            last->merged = (last->merged + row->merged) % MAX_AMOUNT;
        } else {
            last = last ? last + 1 : row;
            *last = *row;
        }
    }
    pivot->stacks.count = last ? (size_t)(last + 1 - pivot->stacks.items) : 0;
}

void merge_rare_stacks(struct pivot *pivot, size_t spare_frames)
{
    struct merger merger = {pivot, MAP_OF(struct distinct)};
    merger.is_kept = memory_new(pivot->frames.count, sizeof *merger.is_kept);
    list_stacks(&merger);
    /* Merges as little as possible: doubles `enough` until the frames that are left exceed those
     * of the hardest merge by at most `spare_frames`. */
    double most = RARE_SHARE * merger.total_weight + 1, enough = merger.least_weight + 1;
    size_t goal = choose_survivors(&merger, most) + spare_frames;
    while (choose_survivors(&merger, enough < most ? enough : most) > goal)
        enough *= 2;
    drop_frames(&merger);
    coarsen_time(pivot);
    join_equal_rows(pivot);
    free(merger.is_kept);
    free(merger.order);
    map_free(&merger.stacks);
}
