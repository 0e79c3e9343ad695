#include "cli/given_run.h"

#include "run/directory.h"

int load_given_run(struct run *run, const char *given, const struct settings *settings,
                   enum naming naming, struct error *err)
{
    struct path directory;
    enum wanted_run wanted = naming == NAMING_NONE ? MEASURED_RUN : ANY_RUN;
    if (run_find(given, settings->runs_dir, wanted, &directory, err) < 0)
        return -1;
    return run_load(run, directory.text, settings, naming, err);
}
