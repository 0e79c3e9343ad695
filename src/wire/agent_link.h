/* How firn and its agent talk: packets over a socket that is the agent's standard input.
 * firn sends the orders, then the time of the launch, notices of signals, and when the application
 * has ended its accounts. The agent sends reports. The agent exits when the socket closes and the
 * application has ended, or at once if firn had only attached to it. */
#ifndef FIRN_WIRE_AGENT_LINK_H
#define FIRN_WIRE_AGENT_LINK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/file.h"

/* firn checks that it has these before it asks for them. */
#define TIMER_LIBRARY "libfirn-timer.so"
#define COUNTING_LIBRARY "libfirn-count.so"

enum {
    MAX_REQUESTED_EVENTS = 32,
    MAX_COUNTERS = MAX_REQUESTED_EVENTS + 16,
    MAX_CORE_TYPES = 3,
    UNKNOWN_COUNT = -1,
};

enum counter_source {
    /* The kernel's accounts of the application's processes, which need no permission. */
    SOURCE_CPU_NS,
    SOURCE_RESIDENT_BYTES,
    SOURCE_FAULTS,
    SOURCE_MINOR_FAULTS,
    SOURCE_MAJOR_FAULTS,
    SOURCE_SWITCHES,
    SOURCE_READ_BYTES,
    SOURCE_WRITTEN_BYTES,
    ACCOUNT_COUNT,

    SOURCE_MPI_NS = ACCOUNT_COUNT,
    SOURCE_FLOPS,
    SOURCE_PERF,
    SOURCE_UNKNOWN, /* this machine has no event of that name */
};

struct accounts {
    int64_t totals[ACCOUNT_COUNT]; /* or UNKNOWN_COUNT */
};

/* What a process has used while firn was attached to it. */
struct usage {
    int64_t until_ns; /* CLOCK_MONOTONIC */
    int64_t user_ns, system_ns, peak_rss_bytes;
};

struct counter_order {
    char name[96];
    enum counter_source source;
    bool requested; /* by the user, who must be told if it cannot be counted */

    /* For SOURCE_PERF. */
    bool only_in_kernel, only_in_user, one_core_type_of_several;
    int32_t encoding_count;
    struct {
        uint32_t type;
        uint64_t config, config1, config2;
    } encodings[MAX_CORE_TYPES]; /* one for each type of core */
};

struct counter_orders {
    int64_t interval_ns; /* 0: at the pace of the buckets */
    bool avoids_perf;    /* an agent has been killed for asking */
    int32_t count;
    struct counter_order items[MAX_COUNTERS];
};

struct agent_orders {
    char sampler[16];           /* "none" for a rank that only counts */
    char microarchitecture[32]; /* whose work events to sample, or "" */
    bool samples_registers, counts_flops;
    bool preloads_timer; /* as firn cannot stop threads */
    bool records_states; /* firn will post what each thread does */
    uint32_t reach;      /* an enum reach, for firn itself */
    int32_t pid;         /* the application, held before its exec */
    bool is_attached;    /* it is not held: it runs already, and is no child of firn */
    int64_t frequency_hz;
    bool frequency_is_requested;
    int64_t thin_after_ns; /* the age from which sampling thins out; 0: never */
    int64_t slowdown;      /* buckets and looks at threads are 1 + slowdown times as long */
    int64_t most_events;   /* perf events that a thread may inherit */
    struct counter_orders counters;

    struct error limit; /* as the latest agent has reported it */
    struct path states; /* the agent's mailbox for those, once it has started; or "" */
    struct path journal;
    struct path trace; /* "" for none */
    int64_t rank;
    int64_t ranks_on_node; /* 0 unless the application is a rank of a parallel job */
    bool flushes_rarely, counts_mpi;
    bool leaves_group;     /* the application's process group */
    bool follows_launches; /* the application is a script that may start launchers */
    bool marks_pcontrol;   /* the MPI layer is loaded, even if it counts nothing */

    /* Every setting that is a number or a boolean, so that a collector can look up its own. */
    size_t setting_count;
    struct agent_setting {
        char key[48];
        double value;
    } settings[64];
};

struct launch_notice {
    int64_t time_ns; /* CLOCK_MONOTONIC */
};

/* What the collectors need in the application's environment. */
struct launch_needs {
    size_t count;
    struct launch_need {
        char variable[48]; /* "" if the library is to be preloaded */
        char library[48];  /* a file of the installation; "" if the variable names the descriptor */
        int32_t fd;        /* of the agent */
        bool goes_first;   /* before the libraries that the user preloads */
    } items[32];
    int32_t states_fd; /* the agent's mailbox for the states of threads, or 0 */
};

enum agent_news {
    AGENT_READY,  /* text: which events were dropped, or "" */
    AGENT_FAILED, /* text: why it cannot sample */
    AGENT_DONE,   /* text: why recording stopped early, or "" */
};

struct agent_report {
    enum agent_news news;
    struct error detail;
    struct error limit;        /* which one has cut perf events down or out, and how; or "" */
    struct launch_needs needs; /* with AGENT_READY */
    int64_t processes;         /* with AGENT_DONE: how many the sampler saw */
    struct usage usage;        /* with AGENT_DONE, if firn is attached */
};

#endif
