/* The diagnoses of threads that cannot work: they lack a CPU, or wait for their OpenMP team. */
#include <inttypes.h>
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "base/units.h"

/* firn itself, and the system's daemons, take less. */
#define LEAST_PREEMPTED_SHARE 0.1
#define LEAST_SERIAL_SHARE 0.1

static bool is_preempted(const struct diagnosis_output *out, const struct cpu_waiting *waiting)
{
    return is_notable(out, waiting->held_seconds) &&
           waiting->held_seconds >= LEAST_PREEMPTED_SHARE * out->wall_seconds.value;
}

static struct finding begin_cpu_finding(const struct results *results, struct diagnosis_output *out,
                                        const struct cpu_waiting *waiting, struct buffer *text)
{
    struct finding finding = {"off-cpu", .place = waiting->place};
    if (results->ranks->count > 1)
        buffer_printf(text, "Rank %" PRId64 " on `%s`", waiting->rank,
                      results->ranks->items[waiting->rank].row->host);
    else
        buffer_add_text(text, "The job");
    buffer_printf(text, " waits for a CPU for %s", share_of_run(out, waiting->held_seconds));
    if (waiting->spins_in != RUNTIME_NONE)
        buffer_printf(text, ", most of all in %s",
                      waiting->spins_in == RUNTIME_OPENMP ? "OpenMP"
                      : waiting->spins_in == RUNTIME_NCCL ? "NCCL"
                                                          : "MPI");
    add_place(text, waiting->spins_in != RUNTIME_NONE ? " under " : ", most of all in ",
              waiting->place);
    add_evidence(out, &finding, "the scheduler has kept runnable threads waiting for %s in all",
                 show_seconds(waiting->seconds).text);
    out->has_explained[PART_CPU_WAIT] = true;
    return finding;
}

/* The job's ranks that may have had a rank's CPUs unseen, in words; or NULL. */
static const char *unseen_ranks_beside(const struct results *results, int64_t waiter)
{
    const char *host = results->ranks->items[waiter].row->host, *unseen = NULL;
    array_each (rank, results->ranks) {
        if (rank->row->host && !text_equal(rank->row->host, host))
            continue;
        if (!rank->is_selected)
            return "ranks outside the selection";
        unseen = rank->sampled ? unseen : "ranks that were not sampled";
    }
    return unseen;
}

void diagnose_busy_node(const struct results *results, struct diagnosis_output *out)
{
    const struct cpu_waiting *waiting = &results->neighbours->behind[TAKER_OTHERS];
    const struct machine *machine = &results->profile->run->manifest.machine;
    if (!is_preempted(out, waiting))
        return;
    struct buffer text = {0};
    struct finding finding = begin_cpu_finding(results, out, waiting, &text);
    bool has_quota = machine_cpus(machine) < (double)machine->allowed_threads;
    const char *unseen = unseen_ranks_beside(results, waiting->rank);
    finding.cause = "busy-node";
    add_evidence(out, &finding, "%s did not run on those CPUs then",
                 unseen ? "the threads that this report covers" : "the job's own threads");
    buffer_printf(
        &text,
        ", as other jobs%s have it%s; run on CPUs of your own before you trust any other figure",
        unseen ? path_of(", or %s,", unseen).text : "",
        has_quota ? ", or the cgroup's quota is spent" : "");
    /* Threads that wait for each other lose the time of each of them. */
    double most =
        fmax(1.25 * waiting->held_seconds, fmin(waiting->seconds, 1.5 * waiting->held_seconds));
    add_promise(out, finding, &text, (struct interval){0.65 * waiting->held_seconds, most});
}

void diagnose_oversubscription(const struct results *results, struct diagnosis_output *out)
{
    const struct neighbours *neighbours = results->neighbours;
    const struct cpu_waiting *waiting = &neighbours->behind[TAKER_JOB];
    const struct machine *machine = &results->profile->run->manifest.machine;
    if (!is_preempted(out, waiting))
        return;
    struct buffer text = {0};
    struct finding finding = begin_cpu_finding(results, out, waiting, &text);
    double threads = fmax(1, (double)neighbours->busy_threads), wall = out->wall_seconds.value;
    /* A late rank has its own finding. */
    double even = wall - quantity_or_zero(results->balance->gain_seconds);
    double here = fmin(waiting->held_seconds,
                       even - neighbours->useful_seconds / fmin(threads, machine_cpus(machine)));
    double with_more =
        fmin(waiting->held_seconds,
             even - neighbours->useful_seconds / fmin(threads, (double)machine->threads));
    bool is_bound = neighbours->allowed_cpus < machine->allowed_threads;
    finding.cause = "oversubscription";
    add_evidence(out, &finding,
                 "%" PRId64 " threads were busy on the node, and those that waited may use %" PRId64
                 " of its %" PRId64 " CPUs",
                 neighbours->busy_threads, neighbours->allowed_cpus, machine->threads);
    if (is_bound)
        buffer_printf(
            &text,
            ", as the job's threads are bound to the same CPU%s; bind each to a CPU of its own",
            neighbours->allowed_cpus == 1 ? "" : "s");
    else
        buffer_printf(&text,
                      ", as %" PRId64 " of the job's threads share %" PRId64
                      " CPU%s; start no more threads than it has CPUs, or give it more",
                      neighbours->busy_threads, neighbours->allowed_cpus,
                      neighbours->allowed_cpus == 1 ? "" : "s");
    /* Threads that only take turns at full CPUs lose next to nothing. */
    add_promise(out, finding, &text,
                (struct interval){0.6 * here, fmax(1.2 * with_more, 0.04 * wall)});
}

static void find_serial_part(const struct results *results, struct diagnosis_output *out,
                             double spread)
{
    const struct openmp *openmp = results->openmp;
    double gain = openmp->held_by_serial * spread;
    if (!is_notable(out, gain) ||
        openmp->held_by_serial < LEAST_SERIAL_SHARE * out->wall_seconds.value ||
        !openmp->serial_function.place.function)
        return;
    struct finding finding = {"openmp", .cause = "serial-section",
                              .place = openmp->serial_function.place};
    struct buffer text = {0};
    buffer_printf(&text, "One thread works outside the OpenMP regions for %s while the other%s",
                  share_of_run(out, openmp->held_by_serial),
                  openmp->threads == 2 ? " waits" : "s wait");
    add_place(&text, ", most of all in ", finding.place);
    buffer_add_text(&text, "; run that in parallel too");
    double own =
        fmin(openmp->held_by_serial, openmp->serial_function.amount / sampled_ranks(results));
    add_evidence(out, &finding,
                 "the other threads of a team of %" PRId64 " wait %s in all for the serial part",
                 openmp->threads, show_seconds(openmp->idle_seconds).text);
    add_evidence(out, &finding, "`%s` takes %s of it", finding.place.function,
                 show_seconds(own).text);
    add_promise(out, finding, &text, (struct interval){0.6 * own * spread, 1.25 * gain});
    out->has_explained[PART_OPENMP_WAIT] = true;
}

/* A thread that has had the lock more often is done early, and waits at the barrier for that
 * reason. */
static void report_critical(struct diagnosis_output *out, const struct openmp_region *region,
                            double most)
{
    struct finding finding = {"lock", .cause = "lock-contention",
                              .place = host_of(out, region->critical_place)};
    struct buffer text = {0};
    buffer_printf(&text, "Threads wait %s for a critical section in ",
                  show_seconds(region->critical_seconds).text);
    place_add_text(&text, finding.place);
    add_place(&text, " while another is in ", host_of(out, region->hottest.place));
    buffer_add_text(&text, "; do that work outside it, or use a reduction");
    add_evidence(
        out, &finding,
        "in this region, threads work for %s, wait %s for the critical section, and %s at barriers",
        show_seconds(region->work_seconds).text, show_seconds(region->critical_seconds).text,
        show_seconds(region->barrier_seconds).text);
    /* While the lock passes to a thread that sleeps, neither works. */
    add_promise(out, finding, &text,
                (struct interval){0.7 * fmin(most, region->held_by_critical), 1.4 * most});
}

static void report_barrier(struct diagnosis_output *out, const struct openmp_region *region,
                           double gain)
{
    const double clearly_uneven = 1.1;
    double imbalance = region->busiest_seconds / region->mean_seconds;
    struct finding finding = {REGIME_IMBALANCE, .cause = "thread-imbalance",
                              .place = host_of(out, region->place)};
    struct buffer text = {0};
    buffer_printf(&text, "Threads wait %s at the barriers of the OpenMP region in ",
                  show_seconds(region->barrier_seconds).text);
    place_add_text(&text, finding.place);
    add_evidence(out, &finding, "in this region, threads work for %s and wait %s at barriers",
                 show_seconds(region->work_seconds).text,
                 show_seconds(region->barrier_seconds).text);
    add_evidence(out, &finding, "its busiest thread works %.2f times the mean", imbalance);
    if (imbalance >= clearly_uneven) {
        buffer_printf(&text,
                      ", as the busiest works %.2f times the mean; share its iterations evenly, "
                      "for instance with a dynamic schedule",
                      imbalance);
        add_promise(out, finding, &text, (struct interval){0.65 * gain, 1.25 * gain});
        return;
    }
    buffer_add_text(&text, ", though their sums of work are even; they are late by turns, or the "
                           "region is too short for its barriers");
    finding.cause = NULL;
    finding.cost_seconds = gain;
    add_advice(out, finding, &text, out->wall_seconds);
}

void diagnose_openmp(const struct results *results, struct diagnosis_output *out)
{
    const struct openmp *openmp = results->openmp;
    if (!openmp->threads)
        return;
    double threads = (double)openmp->threads, cpus = fmin(threads, cpus_of_rank(results)), work = 0,
           ranks = sampled_ranks(results);
    find_serial_part(results, out, 1 - 1 / cpus);
    array_each (region, &openmp->regions)
        work += region->work_seconds;
    /* While one thread is without a CPU the others wait for it, through no fault of the region. */
    double preempted = preempted_thread_seconds(results) / ranks;
    array_each (region, &openmp->regions) {
        double excused = fmin(preempted, out->wall_seconds.value) * (1 - 1 / threads) *
                         region->work_seconds / fmax(work, 1e-9),
               uneven = (region->busiest_seconds - region->mean_seconds) / ranks,
               barrier =
                   fmax(region->held_by_barrier - excused, fmin(region->held_by_barrier, uneven));
        bool is_critical =
            is_notable(out, region->held_by_critical) && region->held_by_critical >= barrier / 4;
        bool is_due_to_lock =
            out->has_explained[PART_LOCK] && region->locked_seconds >= region->barrier_seconds / 4;
        if (is_critical)
            report_critical(out, region, region->held_by_critical + barrier);
        else if (is_notable(out, barrier) && is_work_uneven(out, barrier) && !is_due_to_lock &&
                 cpus > 1)
            report_barrier(out, region, barrier);
        else
            continue;
        out->has_explained[PART_OPENMP_WAIT] = true;
    }
}
