#include "ptrace/budget.h"

#include <math.h>

#include "base/clock.h"
#include "process/cpu_mask.h"
#include "process/procfs.h"

#define REVIEW_NS (250 * NS_PER_MS)
#define MOST_STRETCH 64
/* A short run needs its samples, so at first a high cost is cut back only in part. */
#define YOUTH_NS (3 * NS_PER_S)
#define YOUTHFUL_STRETCH 2
#define YOUTHFUL_EXCESS 3
/* Shares of one CPU. The job loses as much again, to switches and to the agent. */
#define COST_FOR_ONE_THREAD 0.008
#define COST_FOR_MANY_THREADS 0.01
#define COST_FOR_PYTHON 0.02 /* whose lines no other sample tells */
#define COST_ON_SPARE_CPU 0.05
#define COST_ON_REQUEST 0.5
/* Of a thread's time. Python's frames make a stop longer, even with a spare CPU. */
#define MOST_STANDING 0.015

struct budget budget_start(void)
{
    return (struct budget){1, 0, 0, now_ns(), now_ns(), thread_cpu_ns()};
}

static bool has_spare_cpu(void)
{
    struct proc_text load; /* such as "0.20 0.18 0.12 3/80 11206", with 3 running, we among them */
    struct cpu_mask allowed = cpu_mask_of(0);
    proc_read(path_of("/proc/loadavg"), &load);
    char *slash = strchr(load.text, '/');
    const char *running = slash ? memrchr(load.text, ' ', (size_t)(slash - load.text)) : NULL;
    return running && strtol(running, NULL, 10) <= cpu_mask_count(&allowed);
}

static double most_cost(const struct budget *budget, const struct mailbox *mailbox)
{
    if (mailbox->period_is_requested)
        return COST_ON_REQUEST;
    double threads = (double)budget->stops / (double)budget->rounds;
    double share = has_spare_cpu() ? COST_ON_SPARE_CPU
                   : budget->python_stood_ns
                       ? COST_FOR_PYTHON
                       : fmin(fmax(1, threads) * COST_FOR_ONE_THREAD, COST_FOR_MANY_THREADS);
    return share / (double)mailbox->thinning;
}

bool budget_review(struct budget *budget, const struct mailbox *mailbox, int64_t now_ns)
{
    if (now_ns - budget->reviewed_ns < REVIEW_NS)
        return false;
    int64_t cpu_ns = thread_cpu_ns();
    double elapsed_ns = (double)(now_ns - budget->reviewed_ns);
    double cost = (double)(cpu_ns - budget->reviewed_cpu_ns) / elapsed_ns;
    double threads = fmax(1, (double)budget->stops / (double)budget->rounds);
    double standing =
        mailbox->period_is_requested ? 0 : (double)budget->python_stood_ns / threads / elapsed_ns;
    double stretch = budget->stretch * fmax(cost / most_cost(budget, mailbox),
                                            standing * (double)mailbox->thinning / MOST_STANDING);
    if (now_ns - budget->start_ns < YOUTH_NS)
        stretch = fmax(fmin(stretch, YOUTHFUL_STRETCH), stretch / YOUTHFUL_EXCESS);
    /* In quarters: a simple ratio to the round periods of clocks spreads samples evenly. */
    stretch = ceil(4 * stretch) / 4;
    *budget = (struct budget){
        fmax(1, fmin(stretch, MOST_STRETCH)), 0, 0, budget->start_ns, now_ns, cpu_ns};
    return true;
}
