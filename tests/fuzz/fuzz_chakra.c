/* A trace in any form, to its linked tasks and back to JSON. */
#include "fuzz.h"

#include "comm/chakra.h"
#include "comm/workload.h"

static void ignore(void *context, enum degradation_kind doubt, const char *text)
{
    (void)context, (void)doubt, (void)text;
}

static void write_as_json(const struct buffer *trace)
{
    struct chakra_reader reader;
    struct cursor node;
    struct buffer out = {0};
    struct error err;
    if (chakra_open(&reader, trace, &err) == 0)
        while (chakra_next(&reader, &node, &err) > 0)
            chakra_add_json(&out, node);
    buffer_free(&out);
}

FUZZ(data, size)
{
    struct buffer trace = {0};
    struct workload workload = {0};
    struct pool strings = {0};
    struct reading_rules rules = {.ranks = 2,
                                  .scale = 1,
                                  .slowdown = 1,
                                  .flop_rate = size % 2 ? 1e12 : 0,
                                  .memory_rate = 1e9,
                                  .strings = &strings,
                                  .warn = ignore};
    task_list order = {0};
    struct error err;
    if (chakra_load(scratch_file("trace", data, size).text, &trace, &err) == 0 &&
        workload_read(&workload, &trace, &rules, &err) == 0 &&
        workload_link(&workload, true, &order, &rules, &err) == 0)
        write_as_json(&trace);
    array_free(&order);
    workload_free(&workload);
    pool_free(&strings);
    buffer_free(&trace);
    return 0;
}
