/* The options that 'firn run' and 'firn attach' share, each the members of an option_spec. */
#ifndef FIRN_CLI_JOB_OPTIONS_H
#define FIRN_CLI_JOB_OPTIONS_H

#define OPTION_OUTPUT \
    "output", 'o', "DIR", "the run directory: new or empty (default: a new one in .firn/)"
#define OPTION_NAME "name", 0, "NAME", "the run's name (default: the program's)", "name"
#define OPTION_FREQUENCY                                                                    \
    "frequency", 0, "HZ",                                                                   \
        "samples per second of CPU time (default: 1000, 250 with the timer, thinning out)", \
        "sampling.frequency"
#define OPTION_SAMPLER \
    "sampler", 0, "WHICH", "auto, perf or timer (default: auto)", "sampling.sampler"
#define OPTION_INTERVAL                                                                        \
    "interval", 0, "SECONDS", "between two readings of the counters (default: 0.25, growing)", \
        "counters.interval"
#define OPTION_NO_SENSORS \
    "no-sensors", 0, NULL, "do not read the nodes' and GPUs' sensors", "sensors.enabled", "false"
#define OPTION_NO_SOURCE "no-source", 0, NULL, "store no source text in the run", "source", "false"
#define OPTION_SOURCE_MAP \
    "source-map", 0, "OLD=NEW", "look under NEW for sources that were built under OLD; repeatable"
#define OPTION_STRICT \
    "strict", 0, NULL, "exit with 121 if the run has a degradation", "strict", "true"
#define OPTION_QUIET "quiet", 'q', NULL, "print nothing but errors", "quiet", "true"

#endif
