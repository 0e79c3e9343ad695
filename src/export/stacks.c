/* The call tree, as folded stacks and as a pprof profile. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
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
    return analysis->profile.calls.nodes.count > 1
               ? 0
               : error_set(err, "'%s' has no samples%s", analysis->run->directory.text,
                           analysis->run->manifest.imported
                               ? "; export an import as perfetto, csv or chakra"
                               : "");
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
    array_each (node, &analysis->profile.calls.nodes) {
        int64_t own = round_on(&micros, node->own_weight * 1e6);
        if (own > 0) {
            add_stack(out, analysis->profile.calls.nodes.items, node);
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

struct pprof {
    struct buffer body, strings;
    int64_t string_count;
};

static void put_string(struct pprof *pprof, unsigned field, const char *text)
{
    size_t begun = proto_begin(&pprof->strings, PROFILE_STRING);
    text_add_utf8(&pprof->strings, text ? text : "");
    proto_end(&pprof->strings, begun);
    proto_put_int(&pprof->body, field, pprof->string_count++);
}

static void put_value_type(struct pprof *pprof, unsigned field, const char *type, const char *unit)
{
    size_t begun = proto_begin(&pprof->body, field);
    put_string(pprof, VALUE_TYPE, type);
    put_string(pprof, VALUE_UNIT, unit);
    proto_end(&pprof->body, begun);
}

/* A function, and its one location, under the same id. */
static void put_function(struct pprof *pprof, int64_t id, const struct function_row *row)
{
    struct buffer *body = &pprof->body;
    size_t function = proto_begin(body, PROFILE_FUNCTION);
    proto_put_int(body, FUNCTION_ID, id);
    put_string(pprof, FUNCTION_NAME, row->name);
    put_string(pprof, FUNCTION_FILE, row->file);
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
                                               (node - analysis->profile.calls.nodes.items));
}

static void put_samples(struct pprof *pprof, const struct analysis *analysis)
{
    const struct call_node *nodes = analysis->profile.calls.nodes.items;
    struct rounding samples = {0}, ns = {0};
    for (const struct call_node *node = nodes + 1;
         node < nodes + analysis->profile.calls.nodes.count; node++) {
        if (node->function == NO_ROW)
            put_function(pprof, id_of(analysis, node), &(struct function_row){.name = node->name});
        if (node->own_weight <= 0)
            continue;
        size_t begun = proto_begin(&pprof->body, PROFILE_SAMPLE);
        for (const struct call_node *frame = node; frame != nodes; frame = &nodes[frame->parent])
            proto_put_int(&pprof->body, SAMPLE_LOCATION, id_of(analysis, frame));
        proto_put_int(&pprof->body, SAMPLE_VALUE,
                      round_on(&samples, node->own_weight / nodes->weight *
                                             analysis->profile.totals.samples));
        proto_put_int(&pprof->body, SAMPLE_VALUE, round_on(&ns, node->own_weight * NS_PER_S));
        proto_end(&pprof->body, begun);
    }
}

int export_pprof(const struct analysis *analysis, struct buffer *out, struct error *err)
{
    if (need_samples(analysis, err) < 0)
        return -1;
    struct pprof pprof = {.string_count = 1};
    proto_put_text(&pprof.strings, PROFILE_STRING, "");
    put_value_type(&pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_value_type(&pprof, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
    put_value_type(&pprof, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
    proto_put_int(&pprof.body, PROFILE_PERIOD, analysis->profile.agent.period_ns);
    proto_put_int(&pprof.body, PROFILE_DURATION,
                  llround(quantity_or_zero(analysis->accounting.wall_seconds) * NS_PER_S));
    size_t mapping = proto_begin(&pprof.body, PROFILE_MAPPING);
    proto_put_int(&pprof.body, MAPPING_ID, 1);
    put_string(&pprof, MAPPING_FILE, analysis->run->manifest.name);
    proto_put_int(&pprof.body, MAPPING_HAS_FUNCTIONS, true);
    proto_end(&pprof.body, mapping);
    array_each (function, &analysis->run->pivot.functions)
        put_function(&pprof, function->id + 1, function);
    put_samples(&pprof, analysis);
    buffer_add(&pprof.body, pprof.strings.data, pprof.strings.size);
    int result = gzip_add(out, &pprof.body, err);
    buffer_free(&pprof.body);
    buffer_free(&pprof.strings);
    return result;
}
