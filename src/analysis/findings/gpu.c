/* The diagnoses of a GPU timeline, or of the operators of a trace without a GPU. */
#include <inttypes.h>
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_KERNEL_SHARE 0.1 /* of the span */
#define LEAST_SITE_SHARE 0.1   /* of its cause */

/* What one cause of idling is called, its remedy, and how much of its time that usually saves. */
static const struct idle_advice {
    const char *cause, *meanwhile, *remedy;
    struct interval shares;
} idle_advice[IDLE_CAUSE_COUNT] = {
    [IDLE_INPUT] = {"input-stall",
                    "waits for its `DataLoader`",
                    "give the loader more workers, or prepare the samples beforehand",
                    {0.6, 1}},
    [IDLE_HOST_COLLECTIVE] = {"communication",
                              "waits for gloo",
                              "use NCCL for tensors on the GPU",
                              {0.5, 1}},
    [IDLE_SYNCHRONISING] = {"synchronisation",
                            "waits for the GPU, or catches up afterwards",
                            "keep such values on the GPU or read them less often, and copy from "
                            "pinned memory with `non_blocking=True`",
                            {0.3, 1}},
    [IDLE_LAUNCHING] =
        {"launch-bound",
         "is still launching the next kernel",
         "fuse them with `torch.compile`, replay them as a CUDA graph, or use larger batches",
         {0.4, 0.95}},
    [IDLE_HOST] = {"host-bound",
                   "does other work for over a millisecond at a time",
                   "do that work less often, or in another thread or process",
                   {0.4, 1}},
};

typedef double part_of_times(const struct gpu_times *times, int which);

static double idle_part(const struct gpu_times *times, int cause)
{
    return times->idle[cause];
}

static double host_part(const struct gpu_times *times, int cause)
{
    return times->meanwhile[cause];
}

static double state_part(const struct gpu_times *times, int state)
{
    return state == GPU_COMPUTING ? compute_seconds(times) : times->in_state[state];
}

/* Ranks that meet in collectives go at the pace of the one that waits least. */
static double job_gain(const struct gpu_report *gpu, part_of_times *part, int which)
{
    double before = 0, after = 0;
    array_each (rank, &gpu->ranks) {
        double own = rank->times.span - rank->times.in_state[GPU_AWAITING_RANKS];
        before = fmax(before, own);
        after = fmax(after, own - part(&rank->times, which));
    }
    return before - after;
}

static bool is_worth_telling(const struct gpu_report *gpu, const struct diagnosis_output *out,
                             double seconds)
{
    return seconds >= LEAST_FINDING_SHARE * gpu->mean.span && is_notable(out, seconds);
}

static struct path share_of_span(const struct gpu_report *gpu, double seconds)
{
    return path_of("%s (%s of the span)", show_seconds(seconds).text,
                   show_share(seconds / gpu->mean.span).text);
}

static void add_site(struct buffer *text, const char *lead, struct host_site site)
{
    if (!site.within && !site.frame)
        return;
    buffer_add_text(text, lead);
    if (site.within)
        buffer_printf(text, "`%s`%s", site.within->label, site.frame ? " under " : "");
    if (site.frame)
        place_add_text(text, place_of_site(site));
}

/* Zeroed if none has a notable share of the cause's seconds. */
static struct idle_site main_site(const struct gpu_report *gpu, enum idle_cause cause, int64_t rank,
                                  double seconds)
{
    const struct idle_site *most = gpu_idle_site(gpu, cause, rank);
    return most && most->seconds >= LEAST_SITE_SHARE * seconds ? *most : (struct idle_site){0};
}

static struct interval scaled(struct interval shares, double seconds)
{
    return (struct interval){shares.low * seconds, shares.high * seconds};
}

static bool has_cause(const struct diagnosis_output *out, const char *cause)
{
    array_each (finding, &out->findings)
        if (text_equal(finding->cause, cause))
            return true;
    return false;
}

static void add_launch_evidence(const struct gpu_report *gpu, struct diagnosis_output *out,
                                struct finding *finding)
{
    double ops = 0;
    array_each (rank, &gpu->ranks)
        ops += (double)rank->ops / (double)gpu->ranks.count;
    add_evidence(out, finding,
                 "a rank runs %s %s, each with %s of computing and %s of such a gap on average",
                 show_count(ops).text, gpu->trace.has_device ? "kernels and copies" : "operators",
                 show_seconds(compute_seconds(&gpu->mean) / ops).text,
                 show_seconds(gpu->mean.idle[IDLE_LAUNCHING] / ops).text);
}

static void advise_on_idling(const struct gpu_report *gpu, struct diagnosis_output *out,
                             enum idle_cause cause)
{
    const struct idle_advice *advice = &idle_advice[cause];
    double seconds = gpu->mean.idle[cause],
           gain = fmin(seconds, job_gain(gpu, idle_part, (int)cause));
    if (!is_worth_telling(gpu, out, gain) || (cause == IDLE_INPUT && has_cause(out, advice->cause)))
        return;
    struct idle_site most = main_site(gpu, cause, NO_ROW, seconds);
    struct buffer text = {0};
    bool is_between_operators = cause == IDLE_LAUNCHING && !gpu->trace.has_device;
    buffer_printf(&text, "%s for %s while the host %s",
                  gpu->trace.has_device ? "The GPU idles" : "No operator runs",
                  share_of_span(gpu, seconds).text,
                  is_between_operators ? "is in Python between short operators"
                                       : advice->meanwhile);
    add_site(&text, 2 * most.seconds > seconds ? ", mostly in " : ", most of all in ",
             most.key.site);
    buffer_printf(&text, "; %s",
                  is_between_operators ? "fuse them with `torch.compile`, or use larger batches"
                                       : advice->remedy);
    struct finding finding = {"idle-gpu", .cause = advice->cause,
                              .place = place_of_site(most.key.site)};
    add_evidence(out, &finding, "%s of the span is idle, and %s of that has this cause",
                 show_share(gpu->mean.in_state[GPU_IDLE] / gpu->mean.span).text,
                 show_share(seconds / gpu->mean.in_state[GPU_IDLE]).text);
    if (cause == IDLE_LAUNCHING && gpu->kernels.count)
        add_launch_evidence(gpu, out, &finding);
    add_promise(out, finding, &text, scaled(advice->shares, gain));
}

void diagnose_gpu_idling(const struct results *results, struct diagnosis_output *out)
{
    for (enum idle_cause cause = 0; cause < IDLE_QUEUED && results->gpu->ranks.count; cause++)
        advise_on_idling(results->gpu, out, cause);
}

/* How much longer than the other ranks one takes for a part of its time. */
static double excess_of(const struct gpu_report *gpu, const struct gpu_rank_report *rank,
                        part_of_times *part, int which)
{
    double count = (double)gpu->ranks.count;
    return (part(&rank->times, which) - part(&gpu->mean, which)) * count / (count - 1);
}

/* Appends why the rank is late, and what to do. Returns where, if the trace tells. */
static struct host_site add_why_late(struct buffer *text, const struct gpu_report *gpu,
                                     const struct gpu_rank_report *late)
{
    double computing = excess_of(gpu, late, state_part, GPU_COMPUTING),
           copying = excess_of(gpu, late, state_part, GPU_COPYING);
    enum idle_cause cause = IDLE_INPUT;
    for (enum idle_cause other = 0; other < IDLE_QUEUED; other++)
        if (excess_of(gpu, late, host_part, (int)other) >
            excess_of(gpu, late, host_part, (int)cause))
            cause = other;
    double idling = excess_of(gpu, late, host_part, (int)cause), working = fmax(computing, copying),
           later_start = 0;
    array_each (rank, &gpu->ranks)
        later_start += (rank->times.span - late->times.span) / (double)(gpu->ranks.count - 1);
    struct idle_site most = main_site(gpu, cause, late->rank->id, late->times.meanwhile[cause]);
    if (later_start > fmax(idling, working)) {
        buffer_printf(text,
                      ": its span is %s shorter than theirs, so it fell behind before the trace "
                      "began; profile several steps to see why",
                      show_seconds(later_start).text);
    } else if (idling > fmax(0, working)) {
        buffer_printf(text, ": for %s longer than theirs, its host %s", show_seconds(idling).text,
                      idle_advice[cause].meanwhile);
        add_site(text, ", most of all in ", most.key.site);
        buffer_printf(text, "; %s",
                      cause == IDLE_LAUNCHING ? "see whether its process shares its CPUs"
                                              : idle_advice[cause].remedy);
        return most.key.site;
    } else if (working > 0) {
        buffer_printf(text,
                      ": it %s for %s longer than they do; even out the batches, or see whether "
                      "its %s is slower",
                      computing > copying ? "computes" : "copies", show_seconds(working).text,
                      gpu->trace.has_device ? "GPU" : "CPU");
    }
    return (struct host_site){0};
}

/* Returns whether the longest wait is for a rank that the selection leaves out. */
static bool remark_on_unselected(const struct results *results, struct diagnosis_output *out)
{
    const struct gpu_report *gpu = results->gpu;
    const struct collective_summary *longest = NULL;
    array_each (summary, &gpu->collectives)
        if (summary->late_rank != NO_ROW && (!longest || summary->wait.value > longest->wait.value))
            longest = summary;
    double seconds = gpu->mean.in_state[GPU_AWAITING_RANKS];
    if (!longest || profile_has_rank(results->profile, longest->late_rank) ||
        !is_worth_telling(gpu, out, seconds))
        return false;
    struct buffer text = {0};
    buffer_printf(&text,
                  "Waiting for other ranks takes %s, most of all for rank %" PRId64
                  "; select that rank too to see why it is late",
                  share_of_span(gpu, seconds).text, longest->late_rank);
    add_advice(out,
               (struct finding){"imbalance", .cause = "rank-imbalance", .cost_seconds = seconds,
                                .leads = true},
               &text, gpu_seconds(gpu, "waiting_seconds", seconds));
    return true;
}

void diagnose_gpu_late_rank(const struct results *results, struct diagnosis_output *out)
{
    const struct gpu_report *gpu = results->gpu;
    const struct gpu_rank_report *late = gpu->ranks.items;
    if (!gpu->knows_waits || remark_on_unselected(results, out) || gpu->ranks.count < 2)
        return;
    double all_late = 0, collectives = 0, count = (double)gpu->ranks.count;
    array_each (rank, &gpu->ranks) {
        late = rank->late_seconds > late->late_seconds ? rank : late;
        all_late += rank->late_seconds;
        collectives += (double)rank->late_count;
    }
    double gain = fmin(late->late_seconds, -excess_of(gpu, late, state_part, GPU_AWAITING_RANKS));
    if (!is_worth_telling(gpu, out, gain) || out->late_rank == late->rank->id)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "Rank %" PRId64 " holds the others up for %s",
                  out->late_rank = late->rank->id, share_of_span(gpu, gain).text);
    struct finding finding = {"imbalance", .cause = "rank-imbalance",
                              .place = place_of_site(add_why_late(&text, gpu, late))};
    add_evidence(out, &finding,
                 "it comes last to %" PRId64 " of %.0f collectives, which have %s of all waiting",
                 late->late_count, collectives, show_share(late->late_seconds / all_late).text);
    add_evidence(out, &finding, "a rank waits for %s in which it does not compute",
                 show_seconds(gpu->mean.in_state[GPU_AWAITING_RANKS]).text);
    add_promise(out, finding, &text, (struct interval){gain * (count - 1) / count / 2, gain});
}

void diagnose_gpu_communication(const struct results *results, struct diagnosis_output *out)
{
    const struct gpu_report *gpu = results->gpu;
    const struct collective_summary *longest = gpu->collectives.items;
    double seconds = gpu->mean.in_state[GPU_TRANSFERRING];
    if (!longest || !is_worth_telling(gpu, out, seconds))
        return;
    array_each (summary, &gpu->collectives)
        longest = summary->transfer.value > longest->transfer.value ? summary : longest;
    struct buffer text = {0};
    buffer_printf(&text, "Communication that no computing hides takes %s, and the longest is %s",
                  share_of_span(gpu, seconds).text, longest->first->name);
    if (!isnan(longest->bytes))
        buffer_printf(&text, " of %s", show_bytes(longest->bytes).text);
    buffer_add_text(&text, quantity_known(longest->wait)
                               ? "; start it earlier, send less, or ask 'firn simulate' what "
                                 "another network would give"
                           : (int64_t)gpu->trace.ranks.count < gpu->trace.world_size
                               ? "; that may be waiting for other ranks, so get their timelines too"
                               : "; that may be waiting for other ranks, so see what the timeline "
                                 "shows them doing then");
    struct finding finding = {"communication", .cause = "communication"};
    add_evidence(out, &finding, "computing hides %s of the communication",
                 show_share(overlap_share(&gpu->mean)).text);
    if (quantity_known(longest->bus_bandwidth))
        add_evidence(out, &finding, "the longest has a bus bandwidth of %s%s",
                     longest->transfer.reason ? "at least " : "",
                     show_byte_rate(longest->bus_bandwidth.value).text);
    add_promise(out, finding, &text,
                (struct interval){(quantity_known(longest->wait) ? 0.3 : 0.1) * seconds, seconds});
}

static const struct kernel_summary *longest_of_use(const struct gpu_report *gpu,
                                                   enum activity_use use)
{
    array_each (kernel, &gpu->kernels)
        if (kernel->use == use)
            return kernel;
    return NULL;
}

void diagnose_gpu_copies(const struct results *results, struct diagnosis_output *out)
{
    const struct gpu_report *gpu = results->gpu;
    const struct kernel_summary *copy = longest_of_use(gpu, USE_COPY);
    double gain = job_gain(gpu, state_part, GPU_COPYING);
    if (!copy || !is_worth_telling(gpu, out, gain))
        return;
    struct buffer text = {0};
    struct host_site site = copy->launchers.items->site;
    buffer_printf(&text, "Copies that nothing hides take %s, most of all `%s`",
                  share_of_span(gpu, gpu->mean.in_state[GPU_COPYING]).text, copy->meaning->name);
    add_site(&text, " from ", site);
    buffer_add_text(
        &text, strstr(copy->meaning->name, "Pageable")
                   ? "; pin that memory, and copy with `non_blocking=True` on a stream of its own"
                   : "; copy less, or ahead of time on a stream of its own");
    struct finding finding = {"gpu-copies", .cause = "exposed-copies",
                              .place = place_of_site(site)};
    if (!isnan(copy->bytes))
        add_evidence(out, &finding, "%s such copies move %s at %s",
                     show_count((double)copy->count).text, show_bytes(copy->bytes).text,
                     show_byte_rate(copy->bytes / copy->seconds).text);
    add_promise(out, finding, &text, (struct interval){0.4 * gain, gain});
}

void diagnose_gpu_kernel(const struct results *results, struct diagnosis_output *out)
{
    const struct gpu_report *gpu = results->gpu;
    const struct kernel_summary *kernel = longest_of_use(gpu, USE_COMPUTE);
    double seconds = kernel ? kernel->seconds / (double)gpu->ranks.count : 0;
    if (!kernel || seconds < LEAST_KERNEL_SHARE * gpu->mean.span)
        return;
    struct buffer text = {0};
    struct host_site site = kernel->launchers.items->site;
    buffer_printf(&text, "The %s with the most time is `%s`, with %s",
                  gpu->trace.has_device ? "kernel" : "operator", kernel->meaning->label,
                  share_of_span(gpu, seconds).text);
    add_site(&text, ", from ", site);
    add_remark(
        out, (struct finding){"gpu-kernel", .cost_seconds = seconds, .place = place_of_site(site)},
        &text);
}
