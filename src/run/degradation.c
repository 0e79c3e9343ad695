#include "run/degradation.h"

#include "base/text.h"

static const struct {
    const char *name, *remedy;
} kinds[DEGRADATION_KIND_COUNT] = {
    [DEGRADED_PERF_UNAVAILABLE] = {"perf-unavailable",
                                   "ask for kernel.perf_event_paranoid=2, or CAP_PERFMON in a "
                                   "container; --sampler timer accepts the timer"},
    [DEGRADED_PERF_LIMITED] =
        {"perf-limited",
         "bind each rank to its own CPUs (--bind-to core, --cpu-bind, taskset), or raise the limit "
         "that is named: 'ulimit -l', 'ulimit -n' or sampling.most_events"},
    [DEGRADED_SAMPLING_UNAVAILABLE] =
        {"sampling-unavailable",
         "allow perf events or ptrace; 'firn doctor -- COMMAND' tells what is lacking"},
    [DEGRADED_SAMPLING_INCOMPLETE] =
        {"sampling-incomplete",
         "try the other --sampler; 'firn doctor -- COMMAND' tells what each can reach"},
    [DEGRADED_PYTHON_UNKNOWN] = {"python-unknown",
                                 "run the job on a release of CPython 3.9 to 3.14"},
    [DEGRADED_PYTHON_UNREAD] = {"python-unread",
                                "allow ptrace on x86-64, leave sampling.waits on, and link a "
                                "program that embeds Python with -rdynamic"},
    [DEGRADED_PROCESS_LIMIT] = {"process-limit",
                                "raise 'ulimit -u', or the pids.max of the job's cgroup"},
    [DEGRADED_COUNTERS_DROPPED] =
        {"counters-dropped", "choose among the events that 'firn events' lists as available here"},
    [DEGRADED_FLOPS_UNCOUNTED] =
        {"flops-uncounted", "--count-flops needs a dynamically linked x86-64 program that runs "
                            "without sanitizers, sandboxes and shadow stacks; else use a machine "
                            "with hardware counters"},
    [DEGRADED_LAUNCH_NOT_UNDERSTOOD] =
        {"launch-not-understood",
         "put firn inside the launcher: LAUNCHER OPTIONS firn run -- PROGRAM, or torchrun OPTIONS "
         "--no-python firn run -- python SCRIPT"},
    [DEGRADED_LAUNCH_MISSED] = {"launch-missed", "have the script add to LD_PRELOAD and to the "
                                                 "launcher's environment, and not replace them"},
    [DEGRADED_COUNTING_UNAVAILABLE] = {"counting-unavailable",
                                       "run 'firn doctor' through the same launcher, and check its "
                                       "limits on processes and open files"},
    [DEGRADED_COUNTING_INCOMPLETE] = {"counting-incomplete",
                                      "check that those ranks started under firn, and that their "
                                      "nodes can write to the run directory"},
    [DEGRADED_DIRECTORY_NOT_SHARED] =
        {"directory-not-shared", "set runs_dir, or pass -o, to a file system that all nodes mount"},
    [DEGRADED_MPI_UNAVAILABLE] =
        {"mpi-unavailable",
         "link MPI dynamically, let LD_PRELOAD reach the program, and do not pass --no-mpi"},
    [DEGRADED_MPI_PARTIAL] = {"mpi-partial", "have a working mpicc of this MPI in PATH or in "
                                             "tools.mpicc, and one MPI process in each rank"},
    [DEGRADED_MPI_WORLDS_APART] = {"mpi-worlds-apart",
                                   "use the launcher of the MPI that the program is linked to; "
                                   "with srun, MPICH needs --mpi=pmi2 and Open MPI --mpi=pmix"},
    [DEGRADED_TRACE_INCOMPLETE] = {"trace-incomplete",
                                   "trace one shorter MPI launch that ends well, onto a fast file "
                                   "system, and without --no-mpi"},
    [DEGRADED_GPU_TRACE_UNAVAILABLE] =
        {"gpu-trace-unavailable",
         "put the program's libcupti.so into LD_LIBRARY_PATH and turn its own profiler off, or "
         "give that profiler's traces to 'firn import'"},
    [DEGRADED_GPU_TRACE_INCOMPLETE] = {"gpu-trace-incomplete",
                                       "trace a shorter part of the job: with --delay and "
                                       "--duration, or with fewer of the profiler's steps"},
    [DEGRADED_PHASES_INCOMPLETE] =
        {"phases-incomplete",
         "mark fewer and longer phases, and keep numbers that change out of their names"},
    [DEGRADED_LINK_UNMEASURED] = {"link-unmeasured",
                                  "save what 'LAUNCHER -n 2 firn ping-pong --json' prints, and "
                                  "give that file to 'firn simulate --link'"},
    [DEGRADED_SENSORS_STOPPED] =
        {"sensors-stopped", "see whether 'firn monitor' works on that node, or pass --no-sensors"},
    [DEGRADED_PUSH_FAILED] =
        {"push-failed",
         "check the URL and the credentials; 'firn inspect --run' has the readings all the same"},
    [DEGRADED_CALIBRATION_FAILED] =
        {"calibration-failed",
         "try 'firn calibrate --force', with XDG_CACHE_HOME at a place that you can write to"},
    [DEGRADED_SAMPLES_LOST] = {"samples-lost",
                               "lower --frequency, or leave the agent a share of a core"},
    [DEGRADED_COLLECTOR_DIED] =
        {"collector-died",
         "look for what stopped firn-agent, such as the out-of-memory killer, and run again"},
    [DEGRADED_RECORDING_STOPPED] = {"recording-stopped",
                                    "free some space, or choose another file system with -o"},
    [DEGRADED_RUN_REMOVED] =
        {"run-removed", "pass -o, or set runs_dir, to a place that the job does not clean up"},
    [DEGRADED_CHILDREN_OUTLIVED] =
        {"children-outlived",
         "make the command wait for its children, or run them in the foreground"},
    [DEGRADED_MODULE_CHANGED] =
        {"module-changed",
         "put the build that ran back in its place, then 'firn report --resolve'"},
    [DEGRADED_DEBUG_INFO_UNREADABLE] =
        {"debug-info-unreadable",
         "rebuild with -g, and with zlib or no compression of debug sections"},
    [DEGRADED_NAMES_WITHHELD] =
        {"names-withheld",
         "if you trust this run, 'firn report --resolve' opens the files that it names"},
    [DEGRADED_OUTPUT_MOVED] =
        {"output-moved",
         "set runs_dir or pass -o, and copy this run before temporary files are cleared"},
    [DEGRADED_REPORT_UNAVAILABLE] =
        {"report-unavailable",
         "build firn where Node is installed, then 'firn report' writes the page"},
    [DEGRADED_RUN_INCOMPLETE] =
        {"run-incomplete",
         "have the scheduler send SIGTERM before SIGKILL, and leave firn a few seconds"},
    [DEGRADED_RUN_DAMAGED] = {"run-damaged",
                              "if this is a copy, copy the run again; else record it again"},
    [DEGRADED_RANKS_MISSING] = {"ranks-missing", "give a trace for every rank of the job"},
    [DEGRADED_GROUPS_SILENT] =
        {"groups-silent",
         "check the traces' pg_name and involved_dim, and the members of the groups"},
    [DEGRADED_NOT_MODELLED] = {"not-modelled",
                               "take it out of the input, or allow for it in the result"},
    [DEGRADED_LINK_DISTURBED] = {"link-disturbed", "measure again on idle CPUs, one for each rank"},
    [DEGRADED_LONG_FLOWS_APPROXIMATE] =
        {"long-flows-approximate",
         "set LongFlows=never to follow every transfer, which takes far longer"},
};

static const struct {
    enum figures figures;
    const char *reason;
} doubts[DEGRADATION_KIND_COUNT] = {
    [DEGRADED_SAMPLING_INCOMPLETE] = {FIGURES_SAMPLES,
                                      "a part of the application was out of the sampler's reach"},
    [DEGRADED_LAUNCH_NOT_UNDERSTOOD] = {FIGURES_CPU_TIME | FIGURES_SAMPLES,
                                        "ranks that a launcher started elsewhere are missing"},
    [DEGRADED_COUNTING_UNAVAILABLE] = {FIGURES_SAMPLES | FIGURES_MPI,
                                       "some ranks were not measured"},
    [DEGRADED_COUNTING_INCOMPLETE] = {FIGURES_CPU_TIME | FIGURES_SAMPLES | FIGURES_MPI,
                                      "some ranks left nothing"},
    [DEGRADED_LAUNCH_MISSED] = {FIGURES_CPU_TIME | FIGURES_SAMPLES | FIGURES_MPI,
                                "a launch was missed"},
    [DEGRADED_MPI_UNAVAILABLE] = {FIGURES_MPI, "the MPI calls of some ranks were not counted"},
    [DEGRADED_MPI_PARTIAL] = {FIGURES_MPI, "the MPI layer saw only a part"},
    [DEGRADED_MPI_WORLDS_APART] = {FIGURES_MPI, "the ranks may have run apart"},
    [DEGRADED_COLLECTOR_DIED] = {FIGURES_SAMPLES | FIGURES_MPI, "an agent died early"},
    [DEGRADED_RECORDING_STOPPED] = {FIGURES_SAMPLES | FIGURES_MPI, "the recording stopped early"},
    [DEGRADED_CHILDREN_OUTLIVED] = {FIGURES_CPU_TIME, "processes outlived the command"},
    [DEGRADED_RUN_DAMAGED] = {FIGURES_MPI, "a part of the run is damaged"},
};

const char *degradation_doubt(enum degradation_kind kind, enum figures figures)
{
    return kind < DEGRADATION_KIND_COUNT && doubts[kind].figures & figures ? doubts[kind].reason
                                                                           : NULL;
}

struct degradation degradation_of(enum degradation_kind kind, const char *reason)
{
    return (struct degradation){kinds[kind].name, reason, kinds[kind].remedy};
}

enum degradation_kind degradation_named(const char *name)
{
    enum degradation_kind kind = 0;
    while (kind < DEGRADATION_KIND_COUNT && !text_equal(kinds[kind].name, name))
        kind++;
    return kind;
}
