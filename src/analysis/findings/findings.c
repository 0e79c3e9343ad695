#include <math.h>
#include <string.h>

#include "analysis/findings/diagnoses.h"
#include "base/memory.h"
#include "base/units.h"

enum {
    MOST_ADVICE = 5
};

static diagnosis *const diagnoses[] = {
    diagnose_hotspots,         diagnose_libraries,   diagnose_late_rank,     diagnose_communication,
    diagnose_idle_gpus,        diagnose_unused_gpus, diagnose_throttled_gpu, diagnose_off_cpu,
    diagnose_unsampled_kernel, diagnose_energy,
};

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
    int order = COMPARE(b->cost_seconds, a->cost_seconds);
    return order ? order : strcmp(a->text, b->text);
}

finding_list findings_of(const struct results *results, struct pool *strings)
{
    struct diagnosis_output out = {.strings = strings,
                                   .wall_seconds = results->accounting->wall_seconds};
    for (size_t i = 0; i < COUNT_OF(diagnoses) && !profile_is_blurred(results->profile); i++)
        diagnoses[i](results, &out);
    array_sort(&out.findings, by_falling_cost);
    size_t kept = 0;
    array_each (finding, &out.findings)
        if (kept < MOST_ADVICE || finding->cost_seconds == -INFINITY)
            out.findings.items[kept++] = *finding;
    out.findings.count = kept;
    return out.findings;
}
