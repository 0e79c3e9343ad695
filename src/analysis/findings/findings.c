#include <math.h>
#include <string.h>

#include "analysis/findings/diagnoses.h"
#include "base/memory.h"
#include "base/units.h"
#include "symbols/demangle.h"

enum {
    MOST_ADVICE = 5
};

#define NOTABLE_SHARE 0.05
#define NOTABLE_SECONDS 0.1
#define UNFAIR_SHARE 0.3  /* of the time in a contest; up to 0.19 was seen with two threads */
#define WAITING_SHARE 0.1 /* of its cost, under which a gain is lost in waiting */

/* Causes come before their effects, which are then left out. */
/* clang-format off */
static diagnosis *const diagnoses[] = {
    diagnose_busy_node, diagnose_oversubscription, diagnose_locks, diagnose_blocking,
    diagnose_input_stall, diagnose_gil, diagnose_interpreter,
    diagnose_page_faults, diagnose_growth, diagnose_first_touch,
    diagnose_known_libraries, diagnose_builds, diagnose_loops,
    diagnose_barriers, diagnose_openmp, diagnose_libraries, diagnose_packages,
    diagnose_gpu_late_rank, diagnose_gpu_idling, diagnose_gpu_communication, diagnose_gpu_copies, diagnose_gpu_kernel,
    diagnose_late_rank, diagnose_hotspots, diagnose_communication,
    diagnose_idle_gpus, diagnose_unused_gpus, diagnose_throttled_gpu,
    diagnose_off_cpu, diagnose_unsampled_kernel, diagnose_failed_launches, diagnose_energy,
};
/* clang-format on */

bool is_notable(const struct diagnosis_output *out, double seconds)
{
    return seconds > 0 && seconds >= out->least_seconds;
}

bool is_work_uneven(const struct diagnosis_output *out, double excess_seconds)
{
    return excess_seconds >= UNFAIR_SHARE * out->contested_seconds;
}

struct source_place host_of(struct diagnosis_output *out, struct source_place place)
{
    if (place.function && text_ends_with(place.function, REGION_SUFFIX))
        place.function = pool_add_bytes(out->strings, place.function,
                                        strlen(place.function) - strlen(REGION_SUFFIX));
    return place;
}

void evidence_append(const char *evidence[MOST_EVIDENCE], const char *text)
{
    size_t count = 0;
    while (count < MOST_EVIDENCE - 1 && evidence[count])
        count++;
    evidence[count] = text;
}

void add_evidence(struct diagnosis_output *out, struct finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    evidence_append(finding->evidence, pool_vprintf(out->strings, format, args));
    va_end(args);
}

void add_promise(struct diagnosis_output *out, struct finding finding, struct buffer *text,
                 struct interval expected_seconds)
{
    const double widest_share = 0.499;
    double wall = out->wall_seconds.value, high = fmin(expected_seconds.high, wall),
           low = fmax(0, fmin(expected_seconds.low, high)),
           excess = fmax(0, high - low - widest_share * wall);
    finding.expected_seconds = (struct interval){low + excess / 2, high - excess / 2};
    buffer_printf(text, " (%s to %s to gain).", show_seconds(finding.expected_seconds.low).text,
                  show_seconds(finding.expected_seconds.high).text);
    finding.text = pool_take(out->strings, text);
    finding.cost_seconds = (low + high) / 2;
    finding.leads = high > 0 && high >= out->leading_seconds;
    bool has_ideal = quantity_known(finding.gain_seconds);
    double gain =
        has_ideal ? fmin(finding.gain_seconds.value, wall) : finding.expected_seconds.high;
    finding.gain_seconds =
        quantity_doubt(quantity_from("gain_seconds", gain, UNIT_SECONDS, out->wall_seconds),
                       has_ideal ? "it assumes a perfect cure" : "it is an upper bound");
    *array_push(&out->findings) = finding;
}

void add_advice(struct diagnosis_output *out, struct finding finding, struct buffer *text,
                struct quantity evidence)
{
    double gain_seconds =
        quantity_known(finding.gain_seconds) ? finding.gain_seconds.value : finding.cost_seconds;
    struct quantity gain =
        quantity_from("gain_seconds", fmin(gain_seconds, out->wall_seconds.value), UNIT_SECONDS,
                      evidence, out->wall_seconds);
    buffer_printf(text, " (up to %s to gain).", show_seconds(gain.value).text);
    finding.text = pool_take(out->strings, text);
    finding.gain_seconds = quantity_doubt(gain, "it is an upper bound");
    *array_push(&out->findings) = finding;
}

void add_remark(struct diagnosis_output *out, struct finding finding, struct buffer *text)
{
    buffer_add_byte(text, '.');
    finding.text = pool_take(out->strings, text);
    finding.gain_seconds = quantity_doubt(
        quantity_from("gain_seconds", fmin(finding.cost_seconds, out->wall_seconds.value),
                      UNIT_SECONDS, out->wall_seconds),
        "it is an upper bound");
    *array_push(&out->findings) = finding;
}

struct saving saving_new(const struct pivot *pivot)
{
    return (struct saving){memory_new(pivot->locations.count, sizeof(double)),
                           memory_new(pivot->locations.count, sizeof(double))};
}

void saving_set(struct saving *saving, int64_t location, struct interval shares)
{
    saving->low[location] = shares.low;
    saving->high[location] = shares.high;
    saving->is_any |= shares.high > 0;
}

void saving_free(struct saving *saving)
{
    free(saving->low);
    free(saving->high);
}

void add_saving(struct diagnosis_output *out, struct finding finding, struct buffer *text,
                const struct saving *saving)
{
    if (!saving->is_any) {
        add_remark(out, finding, text);
        return;
    }
    struct interval seconds = {gains_seconds(out->gains, saving->low),
                               gains_seconds(out->gains, saving->high)};
    if (gains_are_replayed(out->gains))
        add_evidence(out, &finding, "the gain is that of a replay of the job's trace");
    else if (seconds.high < WAITING_SHARE * finding.cost_seconds)
        add_evidence(out, &finding,
                     "the job would gain little, as other work takes longer meanwhile");
    finding.cost_seconds = seconds.high;
    if (seconds.high > 0)
        add_promise(out, finding, text, seconds);
    else
        add_remark(out, finding, text);
}

void add_fact(struct diagnosis_output *out, const char *kind, struct buffer *text)
{
    *array_push(&out->findings) =
        (struct finding){kind, pool_take(out->strings, text), .cost_seconds = -INFINITY,
                         .gain_seconds = quantity_unavailable("gain_seconds", UNIT_SECONDS,
                                                              "it is a fact, and no advice")};
}

static int by_falling_cost(const void *a_pointer, const void *b_pointer)
{
    const struct finding *a = a_pointer, *b = b_pointer;
    int order = a->leads != b->leads ? COMPARE(b->leads, a->leads)
                                     : COMPARE(b->cost_seconds, a->cost_seconds);
    return order ? order : strcmp(a->text, b->text);
}

static double notable_seconds(const struct results *results, double wall_seconds)
{
    /* A trace has a few steps, which stand for many. */
    return results->profile->run->manifest.imported
               ? NOTABLE_SHARE * results->gpu->mean.span
               : fmax(NOTABLE_SECONDS, NOTABLE_SHARE * wall_seconds);
}

finding_list findings_of(const struct results *results, struct pool *strings)
{
    /* Other jobs make a run longer, but no cure worth less. */
    double wall = results->accounting->wall_seconds.value,
           undisturbed = wall - results->neighbours->behind[TAKER_OTHERS].held_seconds;
    struct diagnosis_output out = {
        .strings = strings,
        .least_seconds = notable_seconds(results, wall),
        .leading_seconds = notable_seconds(results, undisturbed),
        .wall_seconds = results->accounting->wall_seconds,
        .late_rank = NO_ROW,
        .explained_seconds =
            memory_new(results->profile->run->pivot.functions.count, sizeof(double)),
        .gains = gains_new(results->profile, results->threads, results->ranks),
    };
    for (size_t i = 0; i < COUNT_OF(diagnoses) && !profile_is_blurred(results->profile); i++)
        diagnoses[i](results, &out);
    gains_free(out.gains);
    free(out.explained_seconds);
    array_sort(&out.findings, by_falling_cost);
    array_each (finding, &out.findings)
        finding->place = host_of(&out, finding->place);
    return out.findings;
}

finding_list foremost_findings(const finding_list *all)
{
    finding_list foremost = {0};
    array_each (finding, all)
        if (foremost.count < MOST_ADVICE || finding->cost_seconds == -INFINITY)
            *array_push(&foremost) = *finding;
    return foremost;
}
