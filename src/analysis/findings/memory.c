/* The diagnoses of memory that is faulted in: again and again, or for good. */
#include <inttypes.h>
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "base/units.h"

#define LEAST_FIRST_TOUCH_SHARE 0.1

static struct source_place foremost_place(const struct memory_use *memory,
                                          const struct faulting_function *but_for)
{
    array_each (function, &memory->functions)
        if (function->place.function && function != but_for &&
            !text_equal(function->place.function, PYTHON_IMPORT))
            return function->place;
    return (struct source_place){0};
}

/* The time for which they hold the job up includes both. */
static void add_faults_and_releases(struct buffer *text, const struct memory_use *memory)
{
    buffer_printf(text, "%s page faults%s", show_count(memory->faults.value).text,
                  memory->release_seconds > 0 ? " and the release of pages" : "");
}

void diagnose_page_faults(const struct results *results, struct diagnosis_output *out)
{
    const struct memory_use *memory = results->memory;
    double seconds = quantity_or_zero(memory->fault_seconds) + memory->release_seconds,
           of_growth = memory->grower ? memory->grower->seconds : 0,
           held = memory->held_seconds * (1 - of_growth / fmax(seconds, 1e-9));
    if (!memory->is_touched_again || !is_notable(out, held))
        return;
    struct finding finding = {"memory", .cause = "page-faults",
                              .place = foremost_place(memory, memory->grower)};
    struct buffer text = {0};
    buffer_add_text(&text, "Memory is given back and allocated anew, so ");
    add_faults_and_releases(&text, memory);
    buffer_printf(&text, " hold the job up for %s%s", memory->fault_seconds.reason ? "~" : "",
                  share_of_run(out, held));
    add_place(&text, ", most of all in ", finding.place);
    buffer_add_text(
        &text,
        "; allocate temporaries once, or raise MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_");
    add_evidence(out, &finding, "there are %s page faults, though the job never holds more than %s",
                 show_count(memory->faults.value).text, show_bytes(memory->peak_bytes.value).text);
    if (memory->releaser.function)
        add_evidence(out, &finding,
                     "over all threads, the faults take %s, and giving memory back to the kernel "
                     "takes %s, most of all in `%s`",
                     show_seconds(memory->fault_seconds.value).text,
                     show_seconds(memory->release_seconds).text, memory->releaser.function);
    /* Pages that are kept also stay in the caches and the TLB. */
    add_promise(out, finding, &text, (struct interval){0.6 * held, 1.45 * held});
    out->has_explained_faults = true;
}

/* No cure is sure here, as the program needs those pages. */
void diagnose_first_touch(const struct results *results, struct diagnosis_output *out)
{
    const struct memory_use *memory = results->memory;
    if (out->has_explained_faults || !memory->functions.count ||
        !is_notable(out, memory->held_seconds) ||
        memory->held_seconds < LEAST_FIRST_TOUCH_SHARE * out->wall_seconds.value)
        return;
    struct finding finding = {"memory", .cost_seconds = memory->held_seconds,
                              .place = foremost_place(memory, NULL)};
    struct buffer text = {0};
    buffer_add_text(&text, "Fresh memory is touched, so ");
    add_faults_and_releases(&text, memory);
    buffer_printf(&text, " hold the job up for %s, most of all in ",
                  show_seconds(memory->held_seconds).text);
    place_add_text(&text, finding.place);
    buffer_add_text(&text, "; use less of it, or ask for huge pages with madvise");
    add_advice(out, finding, &text, out->wall_seconds);
    out->has_explained_faults = true;
}

void diagnose_growth(const struct results *results, struct diagnosis_output *out)
{
    const struct memory_use *memory = results->memory;
    const struct faulting_function *grower = memory->grower;
    if (!(memory->growth_bytes > 0) || memory->only_fills ||
        (grower && text_equal(grower->place.function, PYTHON_IMPORT)))
        return;
    struct finding finding = {"memory", .cause = "memory-growth",
                              .place = grower ? grower->place : (struct source_place){0}};
    struct buffer text = {0};
    buffer_add_text(&text, "The memory");
    if (results->ranks->count > 1)
        buffer_printf(&text, " of rank %" PRId64, memory->growing_rank);
    buffer_printf(&text, " grows throughout, by %s",
                  show_byte_rate(memory->growth_bytes / memory->growth_seconds).text);
    add_place(&text, ", and is first touched in ", finding.place);
    buffer_add_text(&text, "; free or reuse what is no longer needed");
    add_evidence(out, &finding, "resident memory grows by %s in %s, and in each part of that time",
                 show_bytes(memory->growth_bytes).text, show_seconds(memory->growth_seconds).text);
    double seconds = quantity_or_zero(memory->fault_seconds) + memory->release_seconds,
           held = memory->held_seconds * (grower ? grower->seconds / seconds : 1);
    if (grower)
        add_evidence(out, &finding, "`%s` causes %s page faults, which take %s",
                     grower->place.function, show_count(grower->faults).text,
                     show_seconds(grower->seconds).text);
    /* All those pages must also be given back at the end. */
    if (held > 0)
        add_promise(out, finding, &text, (struct interval){0.6 * held, 1.5 * held});
    else
        add_advice(out, finding, &text, out->wall_seconds);
    out->has_explained_faults = true;
}
