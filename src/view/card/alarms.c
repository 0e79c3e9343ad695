/* The sentence that tells of each alarm. */
#include <string.h>

#include "base/text.h"
#include "view/card/writing.h"

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

static struct path place_of_errors(const char *metric)
{
    if (!text_starts_with(metric, "rocm_ras_"))
        return path_of("%s", strstr(metric, "REMAPPED") ? " (remapped rows)" : "");
    const char *block = metric + strlen("rocm_ras_");
    return path_of(" (%.*s)", (int)strcspn(block, "_"), block);
}

struct path show_moment(const struct card *card, double time)
{
    struct shown offset = show_elapsed(fmax(0, time - card->axis.first));
    return text_equal(card->scope->source->type, "run")
               ? path_of("%s into the run", offset.text)
               : path_of("%s (%s in)", show_time(time).text, offset.text);
}

static struct path describe_silence(const struct indicator *alarm, const char *who,
                                    const char *when)
{
    switch (text_find(alarm->name, silence_names, SILENCE_COUNT)) {
    case SILENCE_STOPPED:
        return path_of("%s stopped reporting at %s", who, when);
    case SILENCE_PAUSED:
        return path_of("%s alone did not report for %s, from %s", who,
                       show_seconds(span_seconds(alarm->span)).text, when);
    case SILENCE_NEVER:
        return path_of("%s gave no reading from %s on", who, when);
    case SILENCE_FROZEN:
        return path_of("The energy counter of %s stood still from %s on, so its other readings may "
                       "be stale too",
                       who, when);
    case SILENCE_GPUS_STOPPED:
        return path_of("The GPUs of %s stopped reporting at %s", who, when);
    case SILENCE_NO_GPUS:
        return path_of("%s gave no reading of any GPU from %s on", who, when);
    case SILENCE_FEWER_GPUS:
        return path_of("%s reported %.0f GPU%s fewer than expected from %s on", who, alarm->value,
                       plural(alarm->value), when);
    default:
        return path_of("%.0f of the job's nodes gave no reading from %s on", alarm->value, when);
    }
}

static struct path describe_hang(const struct indicator *hang, const char *who, const char *when)
{
    return path_of("The job may have hung for %s, from %s: %s%s stayed at full utilization %s",
                   show_seconds(span_seconds(hang->span)).text, when, who,
                   hang->value > 1 ? path_of(" and %.0f more", hang->value - 1).text : "",
                   text_equal(hang->name, "activity") ? "with no activity of memory or tensor cores"
                   : text_equal(hang->name, "memory") ? "while its memory had fallen idle"
                   : text_equal(hang->name, "tensor") ? "after the tensor cores had stopped"
                                                      : "at a flat and much lower power");
}

struct path describe_indicator(const struct card *card, const struct indicator *indicator)
{
    struct path place = name_of_key(indicator->instance, indicator->card),
                time = show_moment(card, indicator->span.first);
    const char *name = indicator->name, *who = place.text, *when = time.text;
    double value = indicator->value;
    switch (indicator->kind) {
    case CHECK_RAS:
        return path_of("%s: %.0f new %s error%s%s, %sat %s", who, value,
                       indicator->severity == SEVERITY_CRITICAL ? "uncorrectable"
                       : strstr(name, "deferred")               ? "deferred"
                                                                : "correctable",
                       plural(value), place_of_errors(name).text, value == 1 ? "" : "the first ",
                       when);
    case CHECK_THROTTLE:
        return path_of("%s was throttled (%s) for %.0f%% of the time, first at %s", who, name,
                       100 * value, when);
    case CHECK_GPU_LOST:
        return path_of("%s was lost to its driver for %.0f%% of the time, first at %s", who,
                       100 * value, when);
    case CHECK_THERMAL:
        return path_of("%s%s reached %.4g °C, and was first hot at %s",
                       name ? "The memory of " : "", who, value, when);
    case CHECK_PUSH_EXCEEDED:
        return path_of(
            "On %.0f node%s a push took longer than its interval of %s, first at %s; the "
            "longest, on %s, %s",
            indicator->other, plural(indicator->other),
            show_seconds(card->scope->push_interval).text, when, who, show_seconds(value).text);
    case CHECK_PUSH_TREND:
        return path_of("A push took %s in the first half and %s in the second, from %s",
                       show_seconds(indicator->other).text, show_seconds(value).text, when);
    case CHECK_ROW_REMAP:
        return path_of("%s %s to remap a row of its memory %s %s", who,
                       value != 0 ? "had failed" : "failed", value != 0 ? "before" : "at", when);
    case CHECK_PCIE:
        return path_of("%s: %.0f PCIe replay%s, %sat %s", who, value, plural(value),
                       value == 1 ? "" : "the first ", when);
    case CHECK_HANG:
        return describe_hang(indicator, who, when);
    case CHECK_REPORTING:
        return describe_silence(indicator, who, when);
    default:
        return path_of("%s reported XID %.0f at %s", who, value, when);
    }
}
