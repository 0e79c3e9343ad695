/* The collector of MPI calls: it owns the memory in which the MPI layer keeps a rank's totals, and
 * copies them to the journal. */
#include "agent/collector.h"
#include "agent/probes/marked_paths.h"
#include "agent/probes/mpi_tracer.h"
#include "agent/shared.h"
#include "base/clock.h"
#include "base/memory.h"
#include "wire/mpi_functions.h"

#define LAYER_LIBRARY "libfirn-mpi.so"
#define TRACE_DRAIN_NS (50 * NS_PER_MS)
/* A job may have millions of totals, so they are written again only when its age has grown by one
 * part in so many. */
enum {
    SITES_PACE = 20,
    LINKS_PACE = 10,
};

#define AS_NAME(Name, ...) "MPI_" #Name,
static const char *const function_names[FUNCTION_COUNT] = {MPI_FUNCTIONS(AS_NAME, AS_NAME)};

struct mpi_watch {
    struct shared shared;
    const struct mpi_stats *stats;
    struct recording *recording;
    struct moment opened;
    int64_t sites_age_ns, links_age_ns; /* when they were last looked at */
    ARRAY(int64_t) object_modules;
    ARRAY(int64_t) site_marks, link_marks; /* each changes whenever its entry does */
    struct tracer tracer;
};

/* The present, and the rate of the ticks up to it. */
struct instant {
    int64_t ticks, age_ns;
    double ns_per_tick;
};

static struct instant present(const struct mpi_watch *watch)
{
    struct moment now = moment_now(), opened = watch->opened;
    return (struct instant){now.ticks, now.ns - watch->recording->launch_ns,
                            (double)(now.ns - opened.ns) / (double)(now.ticks - opened.ticks)};
}

static int64_t ns_of(struct instant now, int64_t ticks)
{
    double ns = (double)ticks * now.ns_per_tick;
    return ns > 0 && ns < 0x1p55 ? (int64_t)ns : 0;
}

static int64_t age_at(struct instant now, int64_t ticks)
{
    int64_t age_ns = now.age_ns - ns_of(now, (int64_t)((uint64_t)now.ticks - (uint64_t)ticks));
    return age_ns > 0 ? age_ns : 0;
}

/* With the time of a call that is under way; UNKNOWN_COUNT before any call. */
static int64_t busy_ns(const void *state)
{
    const struct mpi_watch *watch = state;
    if (!watch->stats->site_count)
        return UNKNOWN_COUNT;
    int64_t busy = watch->stats->busy_ticks;
    struct instant now = present(watch);
    /* Twice, if one thread has entered before another has quite left. */
    for (int i = 0; i < 2 && busy < 0; i++)
        busy += now.ticks;
    return ns_of(now, busy);
}

static void *mpi_open(struct recording *recording)
{
    const struct agent_orders *orders = recording->orders;
    if (orders->marks_pcontrol)
        recording_preload_first(recording, LAYER_LIBRARY);
    struct shared shared;
    if (!orders->counts_mpi || shared_create(&shared, MPI_STATS_NAME, sizeof(struct mpi_stats)) < 0)
        return NULL;
    struct mpi_watch *watch = memory_new(1, sizeof *watch);
    *watch = (struct mpi_watch){shared, shared.memory, recording, moment_now()};
    if (*orders->trace.text)
        tracer_open(&watch->tracer, shared.memory, orders->trace.text, function_names,
                    FUNCTION_COUNT);
    recording->mpi_ns = (struct running_total){busy_ns, watch};
    recording_share(recording, MPI_STATS_VARIABLE, shared.fd);
    return watch;
}

static size_t at_most(uint32_t count, size_t limit)
{
    return count < limit ? count : limit;
}

static const char *name_of(const struct mpi_site *site)
{
    uint32_t function = (uint32_t)site->function;
    return function < FUNCTION_COUNT ? function_names[function] : "";
}

static int64_t module_of_site(struct mpi_watch *watch, const struct mpi_site *site)
{
    const struct mpi_stats *stats = watch->stats;
    while (watch->object_modules.count < at_most(stats->object_count, MOST_MPI_OBJECTS)) {
        const struct mpi_object *object = &stats->objects[watch->object_modules.count];
        struct path path = path_of("%.*s", PATH_MAX - 1, object->path);
        struct map_event map = {
            .inode = object->inode, .seen_ns = object->seen_ns, .path = path.text};
        int64_t module =
            module_sampled(modules_for_mapping(watch->recording->modules, stats->owner, &map));
        *array_push(&watch->object_modules) = module;
    }
    size_t object = (size_t)site->object;
    return object < watch->object_modules.count
               ? watch->object_modules.items[object]
               : module_sampled(modules_special(watch->recording->modules, MODULE_UNKNOWN));
}

static int64_t phase_of_site(const struct mpi_watch *watch, const struct mpi_site *site)
{
    struct marked_paths *paths = watch->recording->marked_paths;
    return paths ? phase_number(paths->tree, marked_paths_node(paths, (uint32_t)site->phase))
                 : NO_PHASE;
}

static void write_sites(struct mpi_watch *watch, struct instant now)
{
    const struct mpi_stats *stats = watch->stats;
    int64_t since = stats->latest_since, latest = stats->latest_site;
    for (size_t id = 0; id < at_most(stats->site_count, MOST_MPI_SITES); id++) {
        const struct mpi_site *site = &stats->sites[id];
        int64_t ticks = site->ticks + (since && latest == (int64_t)id ? now.ticks - since : 0);
        if (id == watch->site_marks.count)
            *array_push(&watch->site_marks) = -1;
        int64_t mark = ticks + site->count + site->bytes;
        if (watch->site_marks.items[id] == mark)
            continue;
        watch->site_marks.items[id] = mark;
        struct mpi_site_record record = {
            (int64_t)id, name_of(site), module_of_site(watch, site), site->offset,
            site->count, site->bytes,   ns_of(now, ticks),           phase_of_site(watch, site)};
        journal_add(watch->recording->journal,
                    &(struct record){.type = RECORD_MPI_SITE, .mpi_site = record});
    }
}

static void write_links(struct mpi_watch *watch, struct instant now, size_t count)
{
    for (size_t id = 0; id < count; id++) {
        const struct mpi_link *link = &watch->stats->links[id];
        if (id == watch->link_marks.count)
            *array_push(&watch->link_marks) = -1;
        int64_t mark = link->ticks + link->messages + link->bytes;
        if (watch->link_marks.items[id] == mark)
            continue;
        watch->link_marks.items[id] = mark;
        struct mpi_link_record record = {(int64_t)id,    link->site,  link->peer,
                                         link->messages, link->bytes, ns_of(now, link->ticks)};
        journal_add(watch->recording->journal,
                    &(struct record){.type = RECORD_MPI_LINK, .mpi_link = record});
    }
}

static void write_state(const struct mpi_watch *watch, struct instant now)
{
    const struct mpi_stats *stats = watch->stats;
    struct path library = path_of("%.*s", (int)sizeof stats->library, stats->library);
    struct path problem = path_of("%.*s", (int)sizeof stats->problem, stats->problem);
    size_t latest = (size_t)stats->latest_site;
    struct mpi_state_record state = {
        .world_rank = stats->world_rank,
        .world_size = stats->world_size,
        .threads = stats->threads,
        .opened_ns = stats->opened_at ? age_at(now, stats->opened_at) : 0,
        .until_ns = stats->closed_at ? age_at(now, stats->closed_at) : now.age_ns,
        .busy_ns = busy_ns(watch),
        .inside =
            stats->latest_since && latest < MOST_MPI_SITES ? name_of(&stats->sites[latest]) : "",
        .library = library.text,
        .problem = problem.text,
        .since_ns = watch->sites_age_ns,
        .read_ns = now.age_ns,
    };
    journal_add(watch->recording->journal,
                &(struct record){.type = RECORD_MPI_STATE, .mpi_state = state});
}

static bool has_grown(int64_t age_ns, int64_t before_ns, int64_t pace)
{
    return age_ns >= before_ns + before_ns / pace;
}

static void mpi_write(void *state, struct recording *recording, const struct round *round)
{
    struct mpi_watch *watch = state;
    bool is_timed = round->closes_bucket && !recording->orders->flushes_rarely;
    if (!is_timed && !round->flushes)
        return;
    struct instant now = present(watch);
    bool writes_links = round->is_last ||
                        (round->flushes && has_grown(now.age_ns, watch->links_age_ns, LINKS_PACE));
    bool writes_sites =
        writes_links || (is_timed && has_grown(now.age_ns, watch->sites_age_ns, SITES_PACE));
    /* Counted first, so that the site of each is written before it. */
    size_t links = at_most(watch->stats->link_count, MOST_MPI_LINKS);
    if (watch->stats->site_count && (writes_sites || round->flushes)) {
        write_state(watch, now);
        if (writes_sites)
            write_sites(watch, now);
        if (writes_links)
            write_links(watch, now, links);
    }
    watch->sites_age_ns = writes_sites ? now.age_ns : watch->sites_age_ns;
    watch->links_age_ns = writes_links ? now.age_ns : watch->links_age_ns;
}

static void mpi_drain(void *state, struct recording *recording)
{
    tracer_drain(&((struct mpi_watch *)state)->tracer, false);
    if (*recording->orders->trace.text)
        recording_wake_at(recording, now_ns() + TRACE_DRAIN_NS);
}

static void mpi_finish(void *state, struct recording *recording)
{
    (void)recording;
    tracer_drain(&((struct mpi_watch *)state)->tracer, true);
}

static void mpi_close(void *state)
{
    struct mpi_watch *watch = state;
    shared_close(&watch->shared);
    array_free(&watch->object_modules);
    array_free(&watch->site_marks);
    array_free(&watch->link_marks);
    free(watch);
}

const struct collector mpi_collector = {
    .open = mpi_open,
    .drain = mpi_drain,
    .finish = mpi_finish,
    .write = mpi_write,
    .close = mpi_close,
};
