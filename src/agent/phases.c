#include "agent/phases.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "run/tables/spans.h"

/* A younger span is left whole at a flush: most likely it is about to end. */
#define SHORTEST_PIECE_NS (250 * NS_PER_MS)

/* The agent's own scope, inside those that the application marks. */
enum {
    SCOPE_IMPORTS = SCOPE_COUNT
};

struct open_span {
    const char *name;
    int32_t node;     /* the chain up to and with this name */
    bool is_repeat;   /* a phase around it has that name, so it is no span for now */
    int64_t count;    /* 1 until a piece of it has been written */
    int64_t since_ns; /* the start of the piece in hand */
};

/* A lane that has a phase open. */
struct track {
    struct track_key {
        int32_t scope, pid, tid;
    } key;
    int32_t path;  /* its own names */
    int32_t outer; /* the phases of the wider scopes */
    ARRAY(struct open_span) open;
};

struct phases {
    struct phase_tree *tree;
    struct spans *spans;
    struct map tracks;
    int64_t now_ns;
};

struct phases *phases_new(struct phase_tree *tree, struct spans *spans)
{
    struct phases *phases = memory_new(1, sizeof *phases);
    *phases = (struct phases){tree, spans, MAP_OF(struct track)};
    return phases;
}

void phases_free(struct phases *phases)
{
    map_each (struct track, track, &phases->tracks)
        array_free(&track->open);
    map_free(&phases->tracks);
    free(phases);
}

static struct track_key key_of(int scope, int32_t pid, int32_t tid)
{
    return (struct track_key){scope, scope >= SCOPE_PROCESS ? pid : 0,
                              scope >= SCOPE_THREAD        ? tid
                              : scope == SCOPE_MAIN_THREAD ? pid
                                                           : 0};
}

/* The phases that hold a thread, of this scope and the wider ones. */
static int32_t node_within(const struct phases *phases, int scope, int32_t pid, int32_t tid)
{
    for (; scope >= 0 && phases->tracks.count; scope--) {
        struct track_key key = key_of(scope, pid, tid);
        const struct track *track = map_find(&phases->tracks, &key);
        if (track)
            return track->open.items[track->open.count - 1].node;
    }
    return NO_PHASE;
}

int32_t phases_of_thread(struct phases *phases, int32_t pid, int32_t tid)
{
    return phase_number(phases->tree, node_within(phases, SCOPE_IMPORTS, pid, tid));
}

/* A piece of no length is written only if its span would else go uncounted. */
static void write_piece(struct phases *phases, const struct track *track, struct open_span *span,
                        bool goes_on)
{
    int64_t since_ns = span->since_ns;
    span->since_ns = phases->now_ns;
    if (span->is_repeat || (since_ns == phases->now_ns && (goes_on || !span->count)))
        return;
    int32_t number = phase_number(phases->tree, span->node);
    if (phase_is_recorded(phases->tree, span->node))
        spans_add(phases->spans,
                  (struct span_record){track->key.pid, track->key.tid,
                                       track->key.scope == SCOPE_ANNOTATION ? SPAN_ANNOTATION
                                                                            : SPAN_PHASE,
                                       "", number, since_ns, phases->now_ns, span->count});
    span->count = 0;
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
    while (count && names[count - 1] != name)
        count--;
    return count > 0;
}

/* Spans whose node stays go on untouched. The others end, or go on as a piece in their new node. */
static void move_track(struct phases *phases, struct track *track, int32_t outer, int32_t path)
{
    const char *names[MOST_PHASE_DEPTH];
    size_t depth = phase_names(phases->tree, path, names), kept = 0, moved = 0;
    while (outer == track->outer && kept < depth && kept < track->open.count &&
           track->open.items[kept].name == names[kept])
        kept++;
    struct open_span before[MOST_PHASE_DEPTH];
    for (size_t i = kept; i < track->open.count; i++) {
        struct open_span *span = &track->open.items[i];
        write_piece(phases, track, span, is_among(span->name, names, depth));
        before[moved++] = *span;
    }
    track->open.count = kept;
    int32_t parent = kept ? track->open.items[kept - 1].node : outer;
    for (size_t i = kept; i < depth; i++) {
        int32_t node = phase_child(phases->tree, parent, names[i]);
        struct open_span span = {names[i], node, node == parent, node != parent, phases->now_ns};
        for (size_t old = 0; old < moved; old++)
            span.count = before[old].name == span.name ? before[old].count : span.count;
        *array_push(&track->open) = span;
        parent = node;
    }
    track->outer = outer;
    track->path = path;
}

static int32_t outer_of(const struct phases *phases, struct track_key key)
{
    return node_within(phases, key.scope - 1, key.pid, key.tid);
}

static void move_inner_tracks(struct phases *phases, struct track_key changed)
{
    for (int scope = changed.scope + 1; scope <= SCOPE_IMPORTS; scope++) {
        map_each (struct track, track, &phases->tracks) {
            if (track->key.scope != scope || (changed.pid && track->key.pid != changed.pid))
                continue;
            int32_t outer = outer_of(phases, track->key);
            if (outer != track->outer)
                move_track(phases, track, outer, track->path);
        }
    }
}

static void set_path(struct phases *phases, struct track_key key, int32_t path)
{
    bool is_new;
    struct track *track = map_add(&phases->tracks, &key, &is_new);
    move_track(phases, track, is_new ? outer_of(phases, key) : track->outer, path);
    if (path == NO_PHASE) {
        array_free(&track->open);
        map_remove(&phases->tracks, track);
    }
    move_inner_tracks(phases, key);
}

/* An event that comes late counts from the moment that has been reached. */
static void advance(struct phases *phases, int64_t time_ns)
{
    phases->now_ns = time_ns > phases->now_ns ? time_ns : phases->now_ns;
}

void phases_apply(struct phases *phases, int32_t pid, struct phase_change change, int64_t time_ns)
{
    advance(phases, time_ns);
    set_path(phases, key_of((int)change.scope, pid, change.tid), change.path);
}

void phases_note_imports(struct phases *phases, int32_t pid, int32_t tid, bool is_importing,
                         int64_t time_ns)
{
    struct track_key key = key_of(SCOPE_IMPORTS, pid, tid);
    if (is_importing == (map_find(&phases->tracks, &key) != NULL))
        return;
    advance(phases, time_ns);
    set_path(phases, key,
             is_importing
                 ? phase_child(phases->tree, NO_PHASE, phase_tree_name(phases->tree, PHASE_IMPORTS))
                 : NO_PHASE);
}

void phases_write_open(struct phases *phases, int64_t time_ns)
{
    advance(phases, time_ns);
    map_each (struct track, track, &phases->tracks)
        array_each (span, &track->open)
            if (phases->now_ns - span->since_ns >= SHORTEST_PIECE_NS)
                write_piece(phases, track, span, true);
}

/* A pid of 0 stands for all. The last track fills a gap, so this goes from the end. */
static void end_tracks(struct phases *phases, int32_t pid)
{
    for (size_t i = phases->tracks.count; i-- > 0;) {
        struct track_key key = ((struct track *)phases->tracks.entries)[i].key;
        if (!pid || key.pid == pid)
            set_path(phases, key, NO_PHASE);
    }
}

void phases_end_process(struct phases *phases, int32_t pid, int64_t time_ns)
{
    advance(phases, time_ns);
    end_tracks(phases, pid);
}

void phases_end_all(struct phases *phases, int64_t time_ns)
{
    advance(phases, time_ns);
    end_tracks(phases, 0);
}
