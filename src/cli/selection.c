#include "cli/selection.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/units.h"

static int read_time(const struct invocation *invocation, const char *option, bool *is_given,
                     double *seconds, struct error *err)
{
    const char *text = option_value(invocation, option);
    *is_given = text != NULL;
    if (text_equal(option, "to") && text_equal(text, "end"))
        *seconds = INFINITY;
    else if (text && (!parse_seconds(text, seconds) || *seconds < 0))
        return error_set(err, "--%s: '%s' is not a time after the launch, such as 2.5 or 300ms",
                         option, text);
    return 0;
}

int selection_read(struct selection *selection, const struct invocation *invocation,
                   struct error *err)
{
    *selection = (struct selection){.phase = option_value(invocation, "phase"),
                                    .ranks = option_value(invocation, "ranks")};
    if (read_time(invocation, "from", &selection->has_from, &selection->from_seconds, err) < 0 ||
        read_time(invocation, "to", &selection->has_to, &selection->to_seconds, err) < 0)
        return -1;
    if (selection->has_to && selection->to_seconds <= selection->from_seconds)
        return error_set(err, "--to must be later than %s",
                         selection->has_from ? "--from" : "the launch");
    if (selection->ranks && ranges_parse(selection->ranks, NULL, SIZE_MAX, err) < 0)
        return error_wrap(err, "--ranks");
    return 0;
}

int selection_check_run(const struct selection *selection, const struct run *run, struct error *err)
{
    return run->manifest.simulated && selection_is_partial(selection)
               ? error_set(err,
                           "'%s' is a simulation, which is shown whole; --phase, --from, --to and "
                           "--ranks are for measured runs",
                           run->directory.text)
               : 0;
}

/* Fit for a shell and a URL. Texts that come out alike are told apart by their hash. */
static struct path word_for(const char *text)
{
    struct path word = path_of("%.60s", text);
    for (char *at = word.text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_.,", *at))
            *at = '_';
    return text_equal(word.text, text)
               ? word
               : path_of("%s-%06x", word.text, (unsigned)(hash_bytes(text, strlen(text)) >> 40));
}

struct path selection_suffix(const struct selection *selection)
{
    struct path suffix = {""};
    if (selection->phase)
        suffix = path_of("-phase-%s", word_for(selection->phase).text);
    if (selection->has_from)
        suffix = path_of("%s-from-%g", suffix.text, selection->from_seconds);
    if (selection->has_to && isfinite(selection->to_seconds))
        suffix = path_of("%s-to-%g", suffix.text, selection->to_seconds);
    else if (selection->has_to)
        suffix = path_of("%s-to-end", suffix.text);
    if (selection->ranks)
        suffix = path_of("%s-ranks-%s", suffix.text, word_for(selection->ranks).text);
    return suffix;
}
