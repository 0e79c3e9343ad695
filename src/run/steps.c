#include "run/steps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "wire/trace.h"

int64_t step_number(const char *name)
{
    const char *dash = name ? strrchr(name, '-') : NULL;
    return dash ? strtoll(dash + 1, NULL, 10) : 0;
}

struct path step_file(int64_t number, const char *writer)
{
    return number ? path_of("step-%" PRId64 ".%s", number, writer) : path_of("%s", writer);
}

struct path step_trace_path(const struct run *run, int64_t number, int64_t rank)
{
    struct path name = path_of("%" PRId64 TRACE_SUFFIX, rank);
    return run_collect_path(run, step_file(number, name.text).text);
}
