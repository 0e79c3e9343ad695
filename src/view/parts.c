#include "view/parts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "format/base64.h"
#include "format/gzip.h"
#include "run/schema.h"
#include "view/json/report.h"

/* The limits count rows and bytes, and not time, so that a run gives the same page anywhere. */
#define WORK_ROWS 8e6
#define ROWS_OF_ANY_PART 5e4
#define ROWS_OF_AN_ACTIVITY 8
#define MOST_BYTES 2500000
enum {
    FIRST_PHASES = 8,
    MOST_RANKS = 64,
    MOST_WITH_CROSSINGS = 32,
};

struct choice {
    const char *phase, *ranks, *host; /* each may be NULL */
};

struct candidates {
    ARRAY(struct choice) parts;
    struct pool strings;
};

struct host_ranks {
    const char *key; /* the host, pooled */
    struct buffer ranks;
    int64_t last_rank, count;
    bool is_in_range; /* the text ends in the first rank of a range that goes on to `last_rank` */
};

static int by_falling_seconds(const void *a_pointer, const void *b_pointer)
{
    const struct phase_summary *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->seconds.value, a->seconds.value);
    return order ? order : strcmp(a->name, b->name);
}

static void add_phases(struct candidates *all, const phase_list *phases, size_t from, size_t to)
{
    for (size_t i = from; i < to && i < phases->count; i++)
        *array_push(&all->parts) = (struct choice){.phase = phases->items[i].name};
}

static void add_rank(struct candidates *all, int64_t rank)
{
    if (rank == NO_ROW)
        return;
    const char *text = pool_add(&all->strings, path_of("%" PRId64, rank).text);
    array_each (part, &all->parts)
        if (part->ranks == text)
            return;
    *array_push(&all->parts) = (struct choice){.ranks = text};
}

static void end_range(struct host_ranks *node)
{
    if (node->is_in_range)
        buffer_printf(&node->ranks, "-%" PRId64, node->last_rank);
    node->is_in_range = false;
}

static void add_nodes(struct candidates *all, const rank_list *ranks)
{
    struct map nodes = MAP_OF(struct host_ranks);
    array_each (rank, ranks) {
        if (!rank->row->host)
            continue;
        struct host_ranks *node = map_add(&nodes, &rank->row->host, NULL);
        if (node->count++ && rank->row->id == node->last_rank + 1) {
            node->is_in_range = true;
        } else {
            end_range(node);
            buffer_printf(&node->ranks, "%s%" PRId64, node->ranks.size ? "," : "", rank->row->id);
        }
        node->last_rank = rank->row->id;
    }
    map_each (struct host_ranks, node, &nodes) {
        end_range(node);
        const char *text = pool_take(&all->strings, &node->ranks);
        if (nodes.count > 1 && node->count > 1)
            *array_push(&all->parts) = (struct choice){.ranks = text, .host = node->key};
    }
    map_free(&nodes);
}

/* Each phase on each of the ranks, if there are few of both. */
static void add_crossings(struct candidates *all)
{
    size_t count = all->parts.count;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0;
             all->parts.items[i].phase && j < count && all->parts.count < MOST_WITH_CROSSINGS;
             j++) {
            struct choice part = all->parts.items[j];
            part.phase = all->parts.items[i].phase;
            if (part.ranks)
                *array_push(&all->parts) = part;
        }
}

static void list_candidates(struct candidates *all, const struct analysis *whole, size_t most)
{
    phase_list phases = {0};
    array_each (phase, &whole->phases)
        *array_push(&phases) = *phase;
    array_sort(&phases, by_falling_seconds);
    bool has_ranks = whole->profile.region.rank_count > 1;
    if (has_ranks && whole->balance.text)
        add_rank(all, whole->balance.busiest_rank);
    add_phases(all, &phases, 0, FIRST_PHASES);
    if (has_ranks && whole->balance.text)
        add_rank(all, whole->balance.idlest_rank);
    add_nodes(all, &whole->ranks);
    for (size_t rank = 0; has_ranks && rank < whole->ranks.count && rank < MOST_RANKS; rank++)
        if (whole->ranks.items[rank].row->host && (rank == 0 || whole->ranks.count <= MOST_RANKS))
            add_rank(all, (int64_t)rank);
    add_phases(all, &phases, FIRST_PHASES, most);
    add_crossings(all);
    array_free(&phases);
}

/* Each part takes a pass over the run. */
static size_t affordable_parts(const struct pivot *pivot)
{
    double rows = ROWS_OF_ANY_PART + ROWS_OF_AN_ACTIVITY * (double)pivot->activities.count;
    each_table (table)
        rows += (double)table_count(pivot, table);
    return (size_t)fmax(1, WORK_ROWS / rows);
}

/* False if the run has no such part. */
static bool pack(struct buffer *packed, const struct run *run, const struct choice *part)
{
    struct analysis analysis;
    struct error ignored;
    if (analyse_part(&analysis, run,
                     &(struct selection){.phase = part->phase, .ranks = part->ranks}, &ignored) < 0)
        return false;
    struct buffer text = {0}, zipped = {0};
    json_t *report = report_json_for_page(&analysis);
    analysis_free(&analysis);
    json_write_embedded(&text, report);
    json_decref(report);
    bool is_packed = gzip_add(&zipped, &text, &ignored) == 0;
    base64_encode(packed, zipped.data, zipped.size);
    buffer_free(&text);
    buffer_free(&zipped);
    return is_packed;
}

json_t *parts_json(const struct analysis *whole)
{
    json_t *list = json_array();
    if (whole->profile.region.is_requested)
        return list;
    const struct run *run = whole->profile.whole;
    struct candidates all = {0};
    size_t most = affordable_parts(&run->pivot), bytes = 0;
    list_candidates(&all, whole, most);
    for (size_t i = 0; i < all.parts.count && i < most && bytes < MOST_BYTES; i++) {
        const struct choice *part = &all.parts.items[i];
        struct buffer packed = {0};
        if (pack(&packed, run, part) && (bytes += packed.size) <= MOST_BYTES) {
            json_t *json = json_push_object(list);
            json_put_text(json, "phase", part->phase);
            json_put_text(json, "ranks", part->ranks);
            json_put_text(json, "host", part->host);
            json_put_text(json, "report", packed.data);
        }
        buffer_free(&packed);
    }
    array_free(&all.parts);
    pool_free(&all.strings);
    return list;
}
