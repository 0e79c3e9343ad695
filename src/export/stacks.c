/* The call tree, as folded stacks and as a pprof profile. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/unicode.h"
#include "export/export.h"
#include "format/gzip.h"
#include "format/protobuf.h"

/* Rounds amounts one after another so that their sum stays true. */
struct rounding {
    double sum;
    int64_t given;
};

static int64_t round_on(struct rounding *rounding, double amount)
{
    int64_t whole = llround(rounding->sum += amount) - rounding->given;
    rounding->given += whole;
    return whole;
}

static int need_samples(const struct analysis *analysis, struct error *err)
{
    return analysis->call_tree.count > 1
               ? 0
               : error_set(err, "'%s' has no samples", analysis->run->directory.text);
}

/* The format has no escapes. */
static void add_stack(struct buffer *out, const struct call_node *nodes,
                      const struct call_node *node)
{
    if (node->parent > 0) {
        add_stack(out, nodes, &nodes[node->parent]);
        buffer_add_byte(out, ';');
    }
    size_t start = out->size;
    text_add_printable(out, node->name);
    for (size_t at = start; at < out->size; at++)
        if (out->data[at] == ';')
            out->data[at] = ':';
}

int export_folded(const struct analysis *analysis, struct buffer *out, struct error *err)
{
    struct rounding micros = {0};
    array_each (node, &analysis->call_tree) {
        int64_t own = round_on(&micros, node->own_seconds * 1e6);
        if (own > 0) {
            add_stack(out, analysis->call_tree.items, node);
            buffer_printf(out, " %" PRId64 "\n", own);
        }
    }
    return need_samples(analysis, err);
}

/* The fields of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
};
enum {
    VALUE_TYPE = 1,
    VALUE_UNIT
};
enum {
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE
};
enum {
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_LINE = 4
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_FILE = 4,
    FUNCTION_LINE
};

struct profile {
    struct buffer body, strings;
    int64_t string_count;
};

static void put_string(struct profile *profile, unsigned field, const char *text)
{
    size_t begun = proto_begin(&profile->strings, PROFILE_STRING);
    text_add_utf8(&profile->strings, text ? text : "");
    proto_end(&profile->strings, begun);
    proto_put_int(&profile->body, field, profile->string_count++);
}

static void put_value_type(struct profile *profile, unsigned field, const char *type,
                           const char *unit)
{
    size_t begun = proto_begin(&profile->body, field);
    put_string(profile, VALUE_TYPE, type);
    put_string(profile, VALUE_UNIT, unit);
    proto_end(&profile->body, begun);
}

/* A function, and its one location, under the same id. */
static void put_function(struct profile *profile, int64_t id, const struct function_row *row)
{
    struct buffer *body = &profile->body;
    size_t function = proto_begin(body, PROFILE_FUNCTION);
    proto_put_int(body, FUNCTION_ID, id);
    put_string(profile, FUNCTION_NAME, row->name);
    put_string(profile, FUNCTION_FILE, row->file);
    proto_put_int(body, FUNCTION_LINE, row->line);
    proto_end(body, function);
    size_t location = proto_begin(body, PROFILE_LOCATION);
    proto_put_int(body, LOCATION_ID, id);
    proto_put_int(body, LOCATION_MAPPING, 1);
    size_t line = proto_begin(body, LOCATION_LINE);
    proto_put_int(body, LINE_FUNCTION, id);
    proto_put_int(body, LINE_NUMBER, row->line);
    proto_end(body, line);
    proto_end(body, location);
}

static int64_t id_of(const struct analysis *analysis, const struct call_node *node)
{
    return 1 + (node->function != NO_ROW ? node->function
                                         : (int64_t)analysis->run->pivot.functions.count +
                                               (node - analysis->call_tree.items));
}

static void put_samples(struct profile *profile, const struct analysis *analysis)
{
    const struct call_node *nodes = analysis->call_tree.items;
    struct rounding samples = {0}, ns = {0};
    for (const struct call_node *node = nodes + 1; node < nodes + analysis->call_tree.count;
         node++) {
        if (node->function == NO_ROW)
            put_function(profile, id_of(analysis, node),
                         &(struct function_row){.name = node->name});
        if (node->own_seconds <= 0)
            continue;
        size_t begun = proto_begin(&profile->body, PROFILE_SAMPLE);
        for (const struct call_node *frame = node; frame != nodes; frame = &nodes[frame->parent])
            proto_put_int(&profile->body, SAMPLE_LOCATION, id_of(analysis, frame));
        proto_put_int(
            &profile->body, SAMPLE_VALUE,
            round_on(&samples, node->own_seconds / nodes->seconds * analysis->totals.samples));
        proto_put_int(&profile->body, SAMPLE_VALUE, round_on(&ns, node->own_seconds * NS_PER_S));
        proto_end(&profile->body, begun);
    }
}

int export_pprof(const struct analysis *analysis, struct buffer *out, struct error *err)
{
    if (need_samples(analysis, err) < 0)
        return -1;
    struct profile profile = {.string_count = 1};
    proto_put_text(&profile.strings, PROFILE_STRING, "");
    put_value_type(&profile, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_value_type(&profile, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
    put_value_type(&profile, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
    proto_put_int(&profile.body, PROFILE_PERIOD, analysis->totals.agent.period_ns);
    proto_put_int(&profile.body, PROFILE_DURATION,
                  llround(quantity_or_zero(analysis->wall_seconds) * NS_PER_S));
    size_t mapping = proto_begin(&profile.body, PROFILE_MAPPING);
    proto_put_int(&profile.body, MAPPING_ID, 1);
    put_string(&profile, MAPPING_FILE, analysis->run->manifest.name);
    proto_put_int(&profile.body, MAPPING_HAS_FUNCTIONS, true);
    proto_end(&profile.body, mapping);
    array_each (function, &analysis->run->pivot.functions)
        put_function(&profile, function->id + 1, function);
    put_samples(&profile, analysis);
    buffer_add(&profile.body, profile.strings.data, profile.strings.size);
    int result = gzip_add(out, &profile.body, err);
    buffer_free(&profile.body);
    buffer_free(&profile.strings);
    return result;
}
