#include "agent/mpi_watch.h"

#include <string.h>

#include "agent/shared.h"
#include "agent/tracer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "wire/agent_link.h"
#include "wire/mpi_functions.h"
#include "wire/mpi_stats.h"

#define AS_NAME(Name, ...) "MPI_" #Name,
static const char *const function_names[FUNCTION_COUNT] = {MPI_FUNCTIONS(AS_NAME)};

struct mpi_watch {
    struct shared shared;
    const struct mpi_stats *stats;
    struct modules *modules;
    struct journal_writer *journal;
    int64_t launch_ns, launch_ticks, details_age_ns;
    ARRAY(int64_t) object_modules;
    ARRAY(int64_t) site_marks, link_marks; /* each changes whenever its entry does */
    struct tracer tracer;
};

/* One instant on both clocks. */
struct instant {
    int64_t ticks, age_ns;
    double ns_per_tick;
};

struct mpi_watch *mpi_watch_open(struct modules *modules, struct journal_writer *journal,
                                 const char *trace)
{
    struct shared shared;
    if (shared_create(&shared, MPI_STATS_NAME, sizeof(struct mpi_stats)) < 0)
        return NULL;
    struct mpi_watch *watch = memory_new(1, sizeof *watch);
    *watch = (struct mpi_watch){shared, shared.memory, modules, journal, now_ns(), cpu_ticks()};
    if (*trace)
        tracer_open(&watch->tracer, shared.memory, trace, function_names, FUNCTION_COUNT);
    return watch;
}

void mpi_watch_close(struct mpi_watch *watch)
{
    if (!watch)
        return;
    shared_close(&watch->shared);
    array_free(&watch->object_modules);
    array_free(&watch->site_marks);
    array_free(&watch->link_marks);
    free(watch);
}

int mpi_watch_fd(const struct mpi_watch *watch)
{
    return watch->shared.fd;
}

static struct instant present(const struct mpi_watch *watch)
{
    struct instant now = {cpu_ticks(), now_ns() - watch->launch_ns};
    now.ns_per_tick = (double)now.age_ns / (double)(now.ticks - watch->launch_ticks);
    return now;
}

static int64_t ns_of(struct instant now, int64_t ticks)
{
    double ns = (double)ticks * now.ns_per_tick;
    return ns > 0 && ns < 0x1p55 ? (int64_t)ns : 0;
}

int64_t mpi_watch_busy_ns(const struct mpi_watch *watch)
{
    if (!watch->stats->site_count)
        return UNKNOWN_COUNT;
    int64_t busy = watch->stats->busy_ticks;
    struct instant now = present(watch);
    /* Twice, if one thread has entered before another has quite left. */
    for (int i = 0; i < 2 && busy < 0; i++)
        busy += now.ticks;
    return ns_of(now, busy);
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
        int64_t module = module_sampled(modules_for_mapping(watch->modules, stats->owner, &map));
        *array_push(&watch->object_modules) = module;
    }
    size_t object = (size_t)site->object;
    return object < watch->object_modules.count
               ? watch->object_modules.items[object]
               : module_sampled(modules_special(watch->modules, MODULE_UNKNOWN));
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
            (int64_t)id, name_of(site),    module_of_site(watch, site), site->offset, site->count,
            site->bytes, ns_of(now, ticks)};
        journal_add(watch->journal, &(struct record){.type = RECORD_MPI_SITE, .mpi_site = record});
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
        journal_add(watch->journal, &(struct record){.type = RECORD_MPI_LINK, .mpi_link = record});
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
        .opened_ns = stats->opened_at ? ns_of(now, stats->opened_at - watch->launch_ticks) : 0,
        .until_ns =
            stats->closed_at ? ns_of(now, stats->closed_at - watch->launch_ticks) : now.age_ns,
        .busy_ns = mpi_watch_busy_ns(watch),
        .inside =
            stats->latest_since && latest < MOST_MPI_SITES ? name_of(&stats->sites[latest]) : "",
        .library = library.text,
        .problem = problem.text,
    };
    journal_add(watch->journal, &(struct record){.type = RECORD_MPI_STATE, .mpi_state = state});
}

void mpi_watch_write(struct mpi_watch *watch, bool last)
{
    if (!watch || !watch->stats->site_count)
        return;
    struct instant now = present(watch);
    write_state(watch, now);
    if (!last && now.age_ns < watch->details_age_ns + watch->details_age_ns / 10)
        return;
    /* Counted first, so that the site of each is written before it. */
    size_t links = at_most(watch->stats->link_count, MOST_MPI_LINKS);
    write_sites(watch, now);
    write_links(watch, now, links);
    watch->details_age_ns = now.age_ns;
}

void mpi_watch_drain(struct mpi_watch *watch, bool last)
{
    if (watch)
        tracer_drain(&watch->tracer, last);
}
