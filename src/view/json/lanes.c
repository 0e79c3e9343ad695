/* The page's timeline. A lane's spans are one text of numbers, "GAP DURATION NAME" for each, in
 * nanoseconds on the job's clock, where the gap counts from the start of the span before. */
#include "view/json/gpu.h"

#include "base/memory.h"
#include "view/gpu.h"

enum {
    MOST_RANKS = 64,
    MOST_SPANS = 300000,
};

struct lane_span {
    int64_t start_ns, end_ns;
    size_t name;
};

struct lane {
    struct lane_key {
        int64_t rank, place; /* a track, or one of the below */
    } key;
    const struct track_row *track; /* or NULL */
    ARRAY(struct lane_span) spans;
};

enum {
    STEPS_LANE = -3,
    ANNOTATIONS_LANE = -2,
    HOST_LANE = -1,
};

struct lane_name {
    struct lane_name_key {
        const char *label, *kind, *launcher;
    } key;
};

struct painter {
    const struct gpu_trace *trace;
    const struct region *region;
    struct map lanes, names;
    size_t spans;
};

static void add_span(struct painter *painter, const struct gpu_rank *rank, int64_t place,
                     struct lane_name_key name, int64_t issue_ns, int64_t start_ns, int64_t end_ns)
{
    if (!region_takes(painter->region, rank->id, issue_ns, &start_ns, &end_ns))
        return;
    struct lane *lane = map_add(&painter->lanes, &(struct lane_key){rank->id, place}, NULL);
    lane->track = place < 0 ? NULL : track_of(painter->trace->pivot, place);
    *array_push(&lane->spans) =
        (struct lane_span){start_ns + rank->offset_ns, end_ns + rank->offset_ns,
                           (size_t)map_intern(&painter->names, &name, NULL)};
    painter->spans++;
}

static void add_host_row(struct painter *painter, const struct gpu_rank *rank,
                         const struct activity_row *row, const char *kind)
{
    add_span(painter, rank, HOST_LANE,
             (struct lane_name_key){meaning_of(painter->trace, row)->label, kind}, row->start_ns,
             row->start_ns, row->end_ns);
}

static void add_op(struct painter *painter, const struct gpu_rank *rank, const struct gpu_op *op)
{
    const struct meaning *launcher =
        op->launch == op->row ? NULL : site_of(painter->trace, op->launch).within;
    struct lane_name_key name = {meaning_of(painter->trace, op->row)->label,
                                 work_kind_names[op->use], launcher ? launcher->label : NULL};
    int64_t start_ns = op->use == USE_COMMUNICATION
                           ? gpu_transfer_start_ns(painter->trace, rank, op)
                           : op->row->start_ns;
    if (start_ns > op->row->start_ns)
        add_span(painter, rank, op->row->track,
                 (struct lane_name_key){name.label, "waiting", name.launcher}, op->issue_ns,
                 op->row->start_ns, start_ns);
    add_span(painter, rank, op->row->track, name, op->issue_ns, start_ns, op->row->end_ns);
}

static void add_rank(struct painter *painter, const struct gpu_rank *rank)
{
    array_each (step, &rank->steps)
        add_span(painter, rank, STEPS_LANE, (struct lane_name_key){(*step)->name, "step"},
                 (*step)->start_ns, (*step)->start_ns, (*step)->end_ns);
    array_each (row, &rank->operators)
        if (painter->trace->has_device)
            add_host_row(painter, rank, *row, "operator");
    array_each (row, &rank->host) {
        const struct meaning *meaning = meaning_of(painter->trace, *row);
        if (meaning->use == USE_INPUT)
            add_host_row(painter, rank, *row, idle_cause_keys[IDLE_INPUT]);
        else if (meaning->kind == ACTIVITY_ANNOTATION && meaning->use != USE_ISSUE &&
                 !is_step_name(meaning->name))
            add_span(painter, rank, ANNOTATIONS_LANE,
                     (struct lane_name_key){meaning->name, "annotation"}, (*row)->start_ns,
                     (*row)->start_ns, (*row)->end_ns);
    }
    array_each (row, &rank->waits)
        add_host_row(painter, rank, *row, idle_cause_keys[IDLE_SYNCHRONISING]);
    array_each (op, &rank->ops)
        add_op(painter, rank, op);
}

static int by_start(const void *a_pointer, const void *b_pointer)
{
    const struct lane_span *a = a_pointer, *b = b_pointer;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(b->end_ns, a->end_ns);
}

static int by_place(const void *a_pointer, const void *b_pointer)
{
    const struct lane *a = a_pointer, *b = b_pointer;
    int order = COMPARE(a->key.rank, b->key.rank);
    if (!order && a->track && b->track)
        order = a->track->device != b->track->device ? COMPARE(a->track->device, b->track->device)
                                                     : COMPARE(a->track->stream, b->track->stream);
    return order ? order : COMPARE(a->key.place, b->key.place);
}

/* Spans that lie within one grain become one, which has the name of the longest. */
static size_t coarsen(struct lane *lane, int64_t grain_ns)
{
    size_t kept = 0;
    int64_t longest_ns = 0;
    array_each (span, &lane->spans) {
        struct lane_span *last = kept ? &lane->spans.items[kept - 1] : NULL;
        int64_t own_ns = span->end_ns - span->start_ns;
        if (!last || span->end_ns - last->start_ns > grain_ns ||
            2 * (span->start_ns - last->end_ns) > grain_ns) {
            lane->spans.items[kept++] = *span;
            longest_ns = own_ns;
            continue;
        }
        last->end_ns = span->end_ns > last->end_ns ? span->end_ns : last->end_ns;
        last->name = own_ns > longest_ns ? span->name : last->name;
        longest_ns = own_ns > longest_ns ? own_ns : longest_ns;
    }
    return lane->spans.count = kept;
}

/* Returns the grain; 0 if every span is kept. */
static int64_t fit_page(struct painter *painter)
{
    int64_t grain_ns = 0;
    while (painter->spans > MOST_SPANS + painter->lanes.count) {
        grain_ns = grain_ns ? 2 * grain_ns : 10000;
        painter->spans = 0;
        map_each (struct lane, lane, &painter->lanes)
            painter->spans += coarsen(lane, grain_ns);
    }
    return grain_ns;
}

static struct path title_of(const struct lane *lane)
{
    return lane->track ? track_title(lane->track)
                       : path_of("%s", lane->key.place == STEPS_LANE  ? "steps"
                                       : lane->key.place == HOST_LANE ? "host"
                                                                      : "annotations");
}

static void put_lane(json_t *json, const struct lane *lane)
{
    struct buffer text = {0};
    json_put_int(json, "rank", lane->key.rank);
    json_put_text(json, "title", title_of(lane).text);
    json_put_int(json, "start", lane->spans.items->start_ns);
    array_each (span, &lane->spans) {
        const uint64_t numbers[] = {
            span > lane->spans.items ? (uint64_t)(span->start_ns - span[-1].start_ns) : 0,
            (uint64_t)(span->end_ns - span->start_ns), span->name};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            buffer_add_decimal(&text, numbers[i], 1);
            buffer_add_byte(&text, ' ');
        }
    }
    json_put(json, "spans", json_stringn_nocheck(text.data, text.size - 1));
    buffer_free(&text);
}

json_t *lanes_json(const struct analysis *analysis)
{
    const struct gpu_report *gpu = &analysis->gpu;
    struct painter painter = {&gpu->trace, &analysis->profile.region, MAP_OF(struct lane),
                              MAP_OF(struct lane_name)};
    size_t ranks = gpu->ranks.count < MOST_RANKS ? gpu->ranks.count : MOST_RANKS;
    for (size_t i = 0; i < ranks; i++)
        add_rank(&painter, gpu->ranks.items[i].rank);
    if (!painter.lanes.count)
        return json_null();
    qsort(painter.lanes.entries, painter.lanes.count, painter.lanes.entry_size, by_place);
    map_each (struct lane, lane, &painter.lanes)
        array_sort_by_key(&lane->spans, by_start);
    json_t *json = json_object(), *names = json_put_array(json, "names"),
           *lanes = json_put_array(json, "lanes");
    json_put_int(json, "grain", fit_page(&painter));
    json_put_int(json, "hidden_ranks", (int64_t)(gpu->ranks.count - ranks));
    map_each (struct lane_name, name, &painter.names)
        json_push(names,
                  json_pack("{sososo}", "label", json_text(name->key.label), "kind",
                            json_text(name->key.kind), "operator", json_text(name->key.launcher)));
    map_each (struct lane, lane, &painter.lanes) {
        put_lane(json_push_object(lanes), lane);
        array_free(&lane->spans);
    }
    map_free(&painter.lanes);
    map_free(&painter.names);
    return json;
}
