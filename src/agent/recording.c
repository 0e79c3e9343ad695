#include "agent/recording.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "wire/pace.h"
#include "wire/ticks.h"

/* A bucket may close this much early, so that a flush takes it along. */
#define EARLY_NS (200 * NS_PER_MS)
#define LEAVING_NS (200 * NS_PER_MS)
enum {
    MAX_TALLY_ENTRIES = 50000, /* a bucket closes early rather than grow past this */
    FIRST_SEPARATE_SPANS = 2000,
    TRACED_SEPARATE_SPANS = 1000000,
};

int recording_open(struct recording *recording, const struct agent_orders *orders,
                   struct error *err)
{
    struct journal_writer *journal = journal_open(orders->journal.text, orders->rank, err);
    if (!journal)
        return -1;
    *recording = (struct recording){orders, journal, modules_new(journal)};
    recording->phase_tree = phase_tree_new(journal);
    recording->spans =
        spans_new(journal, recording_setting(recording, "trace") != 0 ? TRACED_SEPARATE_SPANS
                                                                      : FIRST_SEPARATE_SPANS);
    recording->phases = phases_new(recording->phase_tree, recording->spans);
    recording->attribution = attribution_new(recording->modules, recording->phases, journal);
    if (orders->is_attached) /* firn lets go after the duration, so the window is the whole run */
        return 0;
    recording->delay_ns = llround(recording_setting(recording, "sampling.delay") * NS_PER_S);
    recording->duration_ns = llround(recording_setting(recording, "sampling.duration") * NS_PER_S);
    recording->window.from_ns = recording->delay_ns ? INT64_MAX : 0;
    return 0;
}

void recording_launch(struct recording *recording, int64_t launch_ns)
{
    int64_t from_ns = launch_ns + recording->delay_ns;
    recording->launch_ns = recording->bucket_start_ns = launch_ns;
    recording->window =
        (struct window){recording->delay_ns ? from_ns : 0,
                        recording->duration_ns ? from_ns + recording->duration_ns : 0};
    spans_set_origin(recording->spans, launch_ns);
}

static bool bucket_is_due(const struct recording *recording, const struct round *round)
{
    int64_t age_ns = round->end_ns - recording->launch_ns;
    int64_t width_ns = pace_ns(round->is_sampled ? age_ns - recording->delay_ns : age_ns);
    width_ns *= 1 + recording->orders->slowdown;
    return round->end_ns - round->bucket_start_ns >=
               width_ns - (round->flushes ? EARLY_NS : width_ns / 16) ||
           attribution_size(recording->attribution) >= MAX_TALLY_ENTRIES;
}

static void write_open_spans(struct recording *recording, int64_t time_ns)
{
    phases_write_open(recording->phases, time_ns);
    recording->pieces_ns = time_ns;
}

struct round recording_advance(struct recording *recording, struct round wanted)
{
    struct round round = wanted;
    round.bucket_start_ns = recording->bucket_start_ns;
    round.is_sampled = window_holds(recording->window, round.bucket_start_ns);
    int64_t edge_ns = window_next_edge_ns(recording->window, round.bucket_start_ns);
    if (edge_ns < round.end_ns) {
        round.end_ns = edge_ns;
        round.is_last = round.flushes = false;
    }
    bool must_close = round.is_last || round.end_ns == edge_ns;
    int64_t applied_ns = attribution_apply(
        recording->attribution, &recording->queue,
        (struct apply_rules){
            .sampler = recording->sampler,
            .until_ns = round.is_last ? INT64_MAX : round.end_ns,
            .keeps_from_ns =
                round.is_sampled && recording->sampler ? recording->window.from_ns : INT64_MAX,
            .may_postpone = !must_close,
            .walks_loops = recording->orders->samples_registers,
            .keeps_times = *recording->orders->trace.text,
            .counts_flops = recording->orders->counts_flops,
            .launch_ns = recording->launch_ns,
        });
    round.closes_bucket = must_close || bucket_is_due(recording, &round);
    /* No more often than buckets, so that a long run's spans take no more room than its samples. */
    bool writes_pieces =
        round.flushes && round.end_ns - recording->pieces_ns >=
                             pace_ns(round.end_ns - recording->launch_ns) - EARLY_NS;
    if (round.is_last)
        phases_end_all(recording->phases, round.end_ns);
    else if (writes_pieces)
        write_open_spans(recording, applied_ns);
    if (round.closes_bucket || writes_pieces)
        spans_write(recording->spans);
    if (round.closes_bucket)
        recording->bucket_start_ns = round.end_ns;
    return round;
}

/* Not getrusage's figure, which also covers the image that this process ran before its exec. */
static int64_t peak_rss_bytes(void)
{
    struct buffer status = {0};
    struct error ignored;
    file_read("/proc/self/status", 0, MIB, &status, &ignored);
    const char *line = strstr(buffer_text(&status), "VmHWM:");
    int64_t kib = line ? strtoll(line + strlen("VmHWM:"), NULL, 10) : 0;
    buffer_free(&status);
    return kib * 1024;
}

/* A helper that leaves when its parent has left, such as Open MPI's, gets a moment to do so. */
static int64_t count_outliving(const struct spaces *spaces, struct buffer *names)
{
    for (int64_t deadline_ns = now_ns() + LEAVING_NS;; poll(NULL, 0, 2)) {
        buffer_truncate(names, 0);
        int64_t count = spaces_count_running(spaces, names);
        if (count == 0 || now_ns() > deadline_ns)
            return count;
    }
}

void recording_end(struct recording *recording)
{
    const struct spaces *spaces = attribution_spaces(recording->attribution);
    struct buffer names = {0};
    int64_t outlived = recording->orders->is_attached ? 0 : count_outliving(spaces, &names);
    struct end_record end = {
        .processes = spaces->ever_seen,
        .outlived = outlived,
        .outlived_names = buffer_text(&names),
        .cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
        .peak_rss_bytes = peak_rss_bytes(),
    };
    journal_add(recording->journal, &(struct record){.type = RECORD_END, .end = end});
    buffer_free(&names);
}

void recording_free(struct recording *recording)
{
    event_queue_drop_first(&recording->queue, recording->queue.events.count);
    array_free(&recording->queue.events);
    attribution_free(recording->attribution);
    phases_free(recording->phases);
    spans_free(recording->spans);
    phase_tree_free(recording->phase_tree);
    modules_free(recording->modules);
    journal_close(recording->journal);
    buffer_free(&recording->dropped);
    array_free(&recording->wakers);
}

struct window recording_live_window(const struct recording *recording)
{
    return recording->is_paused ? (struct window){INT64_MAX, recording->window.until_ns}
                                : recording->window;
}

double recording_setting(const struct recording *recording, const char *key)
{
    const struct agent_orders *orders = recording->orders;
    for (size_t i = 0; i < orders->setting_count; i++)
        if (text_equal(orders->settings[i].key, key))
            return orders->settings[i].value;
    return 0;
}

static void add_need(struct recording *recording, const char *variable, const char *library, int fd)
{
    struct launch_needs *needs = &recording->needs;
    if (needs->count == COUNT_OF(needs->items)) {
        error_set(&recording->failure, "the collectors need more than %zu libraries and variables",
                  needs->count);
        return;
    }
    struct launch_need *need = &needs->items[needs->count++];
    snprintf(need->variable, sizeof need->variable, "%s", variable);
    snprintf(need->library, sizeof need->library, "%s", library);
    need->fd = fd;
}

void recording_preload(struct recording *recording, const char *library)
{
    add_need(recording, "", library, -1);
}

void recording_preload_first(struct recording *recording, const char *library)
{
    recording_preload(recording, library);
    recording->needs.items[recording->needs.count - 1].goes_first = true;
}

void recording_share(struct recording *recording, const char *variable, int fd)
{
    add_need(recording, variable, "", fd);
}

void recording_offer(struct recording *recording, const char *variable, const char *library)
{
    add_need(recording, variable, library, -1);
}

void recording_wake_at(struct recording *recording, int64_t time_ns)
{
    if (time_ns < recording->wake_at_ns)
        recording->wake_at_ns = time_ns;
}

void recording_wake_on(struct recording *recording, int fd)
{
    *array_push(&recording->wakers) = (struct pollfd){fd, POLLIN};
}

int32_t recording_add_metric(struct recording *recording, const char *name, const char *unit)
{
    journal_add(recording->journal,
                &(struct record){.type = RECORD_METRIC, .metric = {name, unit}});
    return (int32_t)++recording->metric_count;
}

void recording_degrade(struct recording *recording, enum degradation_kind kind, const char *reason)
{
    recording_degrade_with_remedy(recording, kind, reason, NULL);
}

void recording_degrade_with_remedy(struct recording *recording, enum degradation_kind kind,
                                   const char *reason, const char *remedy)
{
    journal_add(
        recording->journal,
        &(struct record){.type = RECORD_DEGRADATION,
                         .degradation = {degradation_of(kind, reason).name, reason, remedy}});
}

/* Of a few tries, the one that was interrupted least. */
struct moment moment_now(void)
{
    struct moment best = {0};
    for (int64_t least = INT64_MAX, left = 3; left; left--) {
        int64_t before = cpu_ticks(), ns = now_ns(), span = cpu_ticks() - before;
        if (span < least)
            best = (struct moment){ns, before + (least = span) / 2};
    }
    return best;
}
