/* Whether a Python whose frames were not read has had enough of the time to matter. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "ingest/draft.h"
#include "wire/python.h"

#define NOTABLE_UNREAD_SHARE 0.05

/* Where Python's frames are read, they take the place of the function that runs them. */
void draft_note_unread_python(const struct draft *draft)
{
    struct run *run = draft->run;
    const struct pivot *pivot = &run->pivot;
    double samples = 0, in_evaluator = 0, in_interpreter = 0;
    bool has_frames = false, is_embedded = false;
    map_each (struct draft_location, location, &draft->locations) {
        if (!location->samples)
            continue;
        int64_t function = function_at(pivot, (int64_t)map_index(&draft->locations, location));
        const struct module_row *module = module_of(pivot, function);
        bool is_interpreter =
            text_matches_any(path_base(module->path), PYTHON_FILES " " OTHER_PYTHON_FILES);
        samples += (double)location->samples;
        if (text_equal(module->kind, KIND_PYTHON)) {
            has_frames = true;
        } else if (text_matches_any(pivot->functions.items[function].name,
                                    "_PyEval_EvalFrameDefault* _TAIL_CALL_*")) {
            in_evaluator += (double)location->samples;
            is_embedded |= !is_interpreter;
        } else if (is_interpreter) {
            in_interpreter += (double)location->samples;
        }
    }
    /* firn could read this Python, but only from its first stop of each thread on. That is no
     * degradation with a remedy, and the report's gaps tell it. */
    bool is_only_late = has_frames && !is_embedded;
    double least = fmax(run->manifest.thresholds.floor_samples, NOTABLE_UNREAD_SHARE * samples);
    if (in_evaluator + in_interpreter < least) /* as with a helper of the job's script */
        run_forget_degradation(run, DEGRADED_PYTHON_UNKNOWN);
    else if (in_evaluator >= least && !is_only_late &&
             !run_is_degraded(run, DEGRADED_PYTHON_UNKNOWN))
        run_degrade(run, DEGRADED_PYTHON_UNREAD,
                    "%s of the samples lie in a Python interpreter whose frames were not read, so "
                    "they show its own functions",
                    show_share((in_evaluator + in_interpreter) / samples).text);
}
