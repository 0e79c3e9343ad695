#include "view/card/writing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/unicode.h"
#include "format/timestamp.h"

enum {
    LONGEST_NAME = 60
};

struct scale scale_of_comparison(const struct card *card, const struct comparison *comparison)
{
    double typical = comparison->statistics.max;
    array_each (row, &card->gauges)
        typical = row->subject.label == comparison->subject.label ? row->statistics.max : typical;
    array_each (row, &card->counters)
        typical = row->subject.label == comparison->subject.label ? row->total : typical;
    return scale_for(comparison->subject.unit, typical);
}

struct path show_total(const struct card *card, const struct counter_row *row)
{
    bool is_known = card_total_is_known(card, row);
    return path_of(
        "%s%s", is_known ? "" : "at least ",
        show_in_unit(is_known ? row->total : card_total_at_least(row), row->subject.unit).text);
}

struct path show_time(double seconds)
{
    struct timestamp_text iso = timestamp_iso(floor(seconds));
    return path_of("%.10s %.8s UTC", iso.text, iso.text + strlen("2000-01-01T"));
}

struct path show_whole(int64_t count)
{
    return path_of("%" PRId64, count);
}

struct path title_with_unit(const char *label, struct scale scale)
{
    return *scale.unit ? path_of("%s (%s)", label, scale.unit) : path_of("%s", label);
}

struct path cut_name(const char *name)
{
    int size = (int)text_fitting_size(name, LONGEST_NAME);
    return path_of("%.*s%s", size, name, name[size] ? "…" : "");
}

struct path name_of_subject(struct subject subject)
{
    return text_matches_any(subject.source, "GPU Network")
               ? path_of("%s %s", subject.source, subject.label)
               : path_of("%s", subject.label);
}

struct path name_of_comparison(const struct comparison *comparison)
{
    return comparison->item ? cut_name(comparison->item) : name_of_subject(comparison->subject);
}

struct path name_of_key(const char *instance, const char *card)
{
    return path_of("%s%s%s%s", instance ? instance : "", instance && card ? " " : "",
                   card ? "GPU " : "", card ? card : "");
}
