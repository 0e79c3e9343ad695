#include "job/simulate/faster.h"

#include <math.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/gains/function.h"
#include "analysis/gains/gains.h"
#include "base/memory.h"

int speed_ups_parse(speed_up_list *list, const char *lines, struct pool *strings, struct error *err)
{
    for (const char *line; (line = pool_next_line(strings, &lines));) {
        const char *equals = strrchr(line, '=');
        char *end = NULL;
        double factor = equals ? strtod(equals + 1, &end) : 0;
        if (!equals || equals == line || *end || !(factor >= 1) || isinf(factor))
            return error_set(err,
                             "--faster: '%s' is not FUNCTION=FACTOR with a factor of 1 or more, "
                             "such as solve=2.5",
                             line);
        *array_push(list) =
            (struct speed_up){pool_add_bytes(strings, line, (size_t)(equals - line)), factor};
    }
    return 0;
}

/* Where one function calls another, both factors apply. */
static int add_saving(double *saved, const struct analysis *analysis,
                      const struct speed_up *speed_up, struct error *err)
{
    double *shares =
        function_shares(&analysis->profile, &analysis->states, speed_up->function, err);
    if (!shares)
        return error_wrap(err, "--faster");
    for (size_t i = 0; i < analysis->run->pivot.locations.count; i++)
        saved[i] += (1 - saved[i]) * shares[i] * (1 - 1 / speed_up->factor);
    free(shares);
    return 0;
}

int64_t *speed_ups_saved_ns(const speed_up_list *list, const struct run *run, struct error *err)
{
    struct analysis analysis;
    analyse_all_time(&analysis, run);
    if (analysis.accounting.sampled.ranks <= 0 || run->pivot.collectors.items->from_ns ||
        run->pivot.collectors.items->until_ns) {
        analysis_free(&analysis);
        error_set(
            err,
            "--faster needs samples of the whole of '%s'; record it without --delay and --duration",
            run->directory.text);
        return NULL;
    }
    double *saved = memory_new(run->pivot.locations.count, sizeof *saved);
    int result = 0;
    array_each (speed_up, list)
        result = result < 0 ? result : add_saving(saved, &analysis, speed_up, err);
    struct gains *gains = gains_new(&analysis.profile, &analysis.threads, &analysis.ranks);
    int64_t *saved_ns = result < 0 ? NULL : gains_before_calls(gains, saved);
    gains_free(gains);
    free(saved);
    analysis_free(&analysis);
    return saved_ns;
}

const char *speed_ups_describe(const speed_up_list *list, struct pool *strings)
{
    struct buffer text = {0};
    array_each (speed_up, list)
        buffer_printf(&text, "%s`%s` %g times faster", text.size ? " and " : "", speed_up->function,
                      speed_up->factor);
    return list->count ? pool_take(strings, &text) : NULL;
}
