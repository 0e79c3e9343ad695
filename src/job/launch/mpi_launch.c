#include "job/launch/mpi_launch.h"

#include <string.h>

#include "job/mpi_adapter.h"
#include "job/simulate/link_cache.h"

void mpi_launch_provide_adapters(struct run *run, const struct settings *settings,
                                 const struct launch_line *line, const char *program)
{
    struct launch *launch = &run->manifest.launch;
    struct adapters adapters =
        mpi_adapters_provide(program, line ? line->argv[line->start] : NULL, settings->mpicc);
    const char *earlier = launch->mpi_adapters ? launch->mpi_adapters : "";
    if (!strstr(earlier, adapters.directories.text))
        launch->mpi_adapters = pool_printf(&run->strings, "%s%s%s", adapters.directories.text,
                                           *earlier ? ":" : "", earlier);
    if (adapters.failure.text[0])
        launch->adapter_failure = pool_add(&run->strings, adapters.failure.text);
    if (adapters.failure.text[0] && adapters.is_needed)
        run_degrade(run, DEGRADED_MPI_PARTIAL, "%s", adapters.failure.text);
}

/* A process may join MPI only once, so only a launch of firn's own can play the ping-pong. */
void mpi_launch_prepare_tracing(struct run *run, const struct launch_line *line,
                                void (*measuring_link)(void))
{
    struct error err = {"firn stands inside the launcher, so it cannot start a ping-pong"};
    run->manifest.launch.is_traced = true;
    if (!line || link_of_launch(line, measuring_link, &run->manifest.link, &run->strings, &err) < 0)
        run_degrade(run, DEGRADED_LINK_UNMEASURED, "%s", err.text);
}

void mpi_launch_note_unread(struct run *run, const struct error *cause)
{
    run_degrade(run, DEGRADED_LAUNCH_NOT_UNDERSTOOD,
                "%s, so the line runs as it is, and its processes on this node count as one",
                cause->text);
}
