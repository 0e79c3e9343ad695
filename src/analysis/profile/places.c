#include "analysis/profile/places.h"

#include <inttypes.h>

#include "analysis/profile/runtimes.h"

struct source_place place_of_location(const struct pivot *pivot, int64_t location)
{
    if (location == NO_ROW)
        return (struct source_place){0};
    struct source_place place = {function_name_at(pivot, location)};
    size_t at = array_count_below(pivot->scopes.items, pivot->scopes.count,
                                  sizeof *pivot->scopes.items, (uint64_t)location);
    for (; at < pivot->scopes.count && pivot->scopes.items[at].location == location; at++) {
        const struct scope_row *scope = &pivot->scopes.items[at];
        if (scope->file && scope->line > 0 && !is_system_header(scope->file))
            place = (struct source_place){scope->name, scope->file, scope->line};
    }
    return place;
}

void place_add_text(struct buffer *text, struct source_place place)
{
    if (place.function)
        buffer_printf(text, "`%s`", place.function);
    else
        buffer_add_text(text, "code whose callers are unknown");
    if (place.file)
        buffer_printf(text, " (`%s:%" PRId64 "`)", path_base(place.file), place.line);
}

/* The texts of a run are pooled, so their addresses are keys. */
struct line_sum {
    struct source_place key;
    double amount;
};

struct function_sum {
    const char *key;
    struct placed_amount total;
    double foremost;
};

struct place_tally place_tally_new(void)
{
    return (struct place_tally){MAP_OF(struct line_sum)};
}

void place_tally_free(struct place_tally *tally)
{
    map_free(&tally->lines);
}

void place_tally_add(struct place_tally *tally, struct source_place place, double amount)
{
    if (amount > 0)
        ((struct line_sum *)map_add(&tally->lines, &place, NULL))->amount += amount;
}

static int by_falling_amount(const void *a_pointer, const void *b_pointer)
{
    const struct placed_amount *a = a_pointer, *b = b_pointer;
    return a->amount != b->amount ? COMPARE(b->amount, a->amount)
                                  : COMPARE(a->place.line, b->place.line);
}

placed_list place_tally_by_function(const struct place_tally *tally)
{
    struct map functions = MAP_OF(struct function_sum);
    map_each (struct line_sum, line, &tally->lines) {
        struct function_sum *function = map_add(&functions, &line->key.function, NULL);
        function->total.amount += line->amount;
        if (line->amount > function->foremost) {
            function->foremost = line->amount;
            function->total.place = line->key;
        }
    }
    placed_list list = {0};
    map_each (struct function_sum, function, &functions)
        *array_push(&list) = function->total;
    array_sort(&list, by_falling_amount);
    map_free(&functions);
    return list;
}

struct placed_amount place_tally_top(const struct place_tally *tally)
{
    placed_list list = place_tally_by_function(tally);
    struct placed_amount top = {0};
    array_each (function, &list)
        top = top.place.function ? top : *function;
    array_free(&list);
    return top.place.function ? top : (struct placed_amount){0};
}
