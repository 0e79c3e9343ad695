/* The counters of a region, and from them each rank's totals. A counter is taken to grow evenly
 * between two readings. CPU time and the time in MPI are known better than that, from the samples
 * and the calls that carry their phase. */
#include "analysis/profile/narrow/subjects.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

/* A region that ends so shortly before a rank does still has that rank's last call. */
#define LAST_SEEN_NS (50 * NS_PER_MS)
#define NOTABLE_SHARE 0.02 /* of a rank's time */
#define NEARLY_ALL 0.9

struct series_part {
    int64_t row; /* in the narrowed table, or NO_ROW */
    bool is_gauge;
    bool is_unknown; /* its readings cannot tell the region from the rest */
    int64_t last_ns;
    double last_value;
    double total;    /* in the region; of a gauge, its peak */
    double prorated; /* the part of the total from intervals that the region cuts */
    double cut;      /* the whole growth in those intervals */
    double scale;    /* by which better knowledge corrects the total */
    size_t kept;     /* points */
};

struct narrowed_points {
    struct points_view view;
    const struct pivot *whole;
    struct region region;       /* shares the profile's arrays */
    struct series_part parts[]; /* by row of the whole run's series */
};

/* NaN where a rank has no such series. */
struct rank_totals {
    double cpu_seconds, mpi_seconds, peak_bytes;
};

/* Adds the growth up to `point` to the series' total, and rewrites `point` for the region. False if
 * the point is to be dropped. */
static bool advance(struct series_part *part, const struct region *region, int64_t rank,
                    struct point_row *point)
{
    int64_t start_ns = part->last_ns;
    double share = region_overlap_ns(region, rank, start_ns, point->time_ns) /
                   (double)(point->time_ns - start_ns),
           growth = point->value - part->last_value;
    if (point->time_ns <= start_ns || !isfinite(point->value))
        return false;
    part->last_ns = point->time_ns;
    part->last_value = point->value;
    if (part->is_gauge) {
        bool is_inside = region_overlap_ns(region, rank, point->time_ns - 1, point->time_ns) > 0;
        part->total = is_inside ? fmax(part->total, point->value) : part->total;
        return is_inside;
    }
    part->total += share * growth;
    part->prorated += share < 1 ? share * growth : 0;
    part->cut += share > 0 && share < 1 ? growth : 0;
    point->value = part->total * part->scale;
    bool is_between = point->time_ns > region->first_ns && start_ns < region->last_ns;
    if (point->time_ns > region->last_ns)
        point->time_ns = region->last_ns;
    return is_between;
}

static void rewind_points(struct points_view *view)
{
    struct narrowed_points *points = (struct narrowed_points *)view;
    array_each (series, &points->whole->series) {
        struct series_part *part = &points->parts[series->id];
        *part = (struct series_part){part->row, text_equal(series->kind, SERIES_GAUGE),
                                     part->is_unknown, series->start_ns, .scale = part->scale};
    }
}

static bool keep_point(struct points_view *view, struct point_row *point)
{
    struct narrowed_points *points = (struct narrowed_points *)view;
    struct series_part *part = &points->parts[point->series];
    int64_t rank = points->whole->series.items[point->series].rank;
    if (part->row == NO_ROW || part->is_unknown || !advance(part, &points->region, rank, point))
        return false;
    point->series = part->row;
    part->kept++;
    return true;
}

/* Reading the points is what adds up the series' totals. */
static void find_totals(struct narrowed_points *points)
{
    rewind_points(&points->view);
    points_each (point, points->view.source)
        keep_point(&points->view, &(struct point_row){point->series, point->time_ns, point->value});
}

static void add_to(double *total, double amount)
{
    *total = isnan(*total) ? amount : *total + amount;
}

static struct rank_totals *sum_by_rank(const struct pivot *whole, const struct series_part *parts)
{
    struct rank_totals *totals = memory_new(whole->ranks.count, sizeof *totals);
    array_each (rank, &whole->ranks)
        totals[rank->id] = (struct rank_totals){NAN, NAN, NAN};
    array_each (series, &whole->series) {
        const struct series_part *part = &parts[series->id];
        struct rank_totals *rank = &totals[series->rank];
        if (part->last_ns == series->start_ns)
            continue;
        if (text_equal(series->name, SERIES_CPU_TIME))
            add_to(&rank->cpu_seconds, part->total);
        else if (text_equal(series->name, SERIES_MPI_TIME))
            add_to(&rank->mpi_seconds, part->total);
        else if (text_equal(series->name, SERIES_RESIDENT_MEMORY))
            rank->peak_bytes = fmax(rank->peak_bytes, part->total);
    }
    return totals;
}

static int64_t at_most(int64_t limit, double amount)
{
    return llround(fmax(0, fmin((double)limit, amount)));
}

static struct rank_row narrow_rank(struct rank_row rank, const struct region_rank *selected,
                                   const struct rank_totals *totals,
                                   const struct kept_of_rank *samples)
{
    int64_t all_ns = rank.user_ns + rank.system_ns;
    double cpu_seconds = isnan(totals->cpu_seconds) ? seconds_of(all_ns) * selected->seconds /
                                                          fmax(1e-9, seconds_of(rank.wall_ns))
                                                    : totals->cpu_seconds;
    /* The samples' noise must not give the threads more time than has passed. */
    double most_seconds = fmax(cpu_seconds, (double)samples->tracks * selected->seconds);
    int64_t cpu_ns =
        at_most(all_ns, fmin(most_seconds, cpu_seconds + samples->surplus_seconds) * NS_PER_S);
    rank.wall_ns = llround(selected->seconds * NS_PER_S);
    rank.system_ns =
        at_most(cpu_ns, (double)rank.system_ns * (double)cpu_ns / fmax(1, (double)all_ns));
    rank.user_ns = cpu_ns - rank.system_ns;
    rank.peak_rss_bytes =
        isnan(totals->peak_bytes) ? 0 : at_most(INT64_MAX / 2, totals->peak_bytes);
    return rank;
}

/* The kernel tells its share of the CPU time for the whole run only, but samples can tell it for
 * the region: they fall into the kernel, or else they leave it out. */
static void find_system_time(struct pivot *into, const struct pivot *whole,
                             const struct kept_of_rank *samples)
{
    array_each (agent, &into->collectors) {
        struct rank_row *rank = &into->ranks.items[agent->rank];
        struct sampler_traits traits = sampler_traits(agent->sampler);
        int64_t cpu_ns = rank->user_ns + rank->system_ns;
        if (!traits.takes_samples || traits.folds_kernel)
            continue;
        double system_ns = agent->sees_kernel
                               ? samples[rank->id].kernel_seconds * NS_PER_S
                               : (double)cpu_ns - samples[rank->id].seconds * NS_PER_S;
        rank->system_ns =
            at_most(cpu_ns, fmin(system_ns, (double)whole->ranks.items[rank->id].system_ns));
        rank->user_ns = cpu_ns - rank->system_ns;
    }
}

static void narrow_ranks(struct pivot *into, const struct narrowing *narrowing,
                         const struct rank_totals *totals, const struct kept_of_rank *samples)
{
    const struct region *region = narrowing->region;
    start_anew(&into->ranks);
    array_each (rank, &narrowing->whole->ranks) {
        struct rank_row row = *rank;
        if (!region->ranks[row.id].is_selected)
            row.wall_ns = row.user_ns = row.system_ns = row.peak_rss_bytes = 0;
        else if (region->limits_time)
            row = narrow_rank(row, &region->ranks[row.id], &totals[row.id], &samples[row.id]);
        *array_push(&into->ranks) = row;
    }
    if (region->limits_time)
        find_system_time(into, narrowing->whole, samples);
}

/* A rank that was restarted has a row for each launch, and they share its time in MPI. */
static void narrow_mpi_ranks(struct pivot *into, const struct narrowing *narrowing,
                             const struct rank_totals *totals, const double *busy_seconds)
{
    const struct region *region = narrowing->region;
    int64_t *given_ns = memory_new(region->all_ranks, sizeof *given_ns);
    start_anew(&into->mpi_ranks);
    array_each (mpi, &narrowing->whole->mpi_ranks) {
        const struct region_rank *rank = &region->ranks[mpi->rank];
        if (!rank->is_selected)
            continue;
        struct mpi_rank_row *row = array_push(&into->mpi_ranks);
        *row = *mpi;
        if (!region->limits_time)
            continue;
        int64_t span_ns =
            llround(region_overlap_ns(region, mpi->rank, mpi->opened_ns, mpi->until_ns));
        double by_counter = totals[mpi->rank].mpi_seconds,
               seconds =
                   rank->carries_phase || isnan(by_counter) ? busy_seconds[mpi->rank] : by_counter;
        row->busy_ns = at_most(span_ns < mpi->busy_ns ? span_ns : mpi->busy_ns,
                               seconds * NS_PER_S - (double)given_ns[mpi->rank]);
        given_ns[mpi->rank] += row->busy_ns;
        if (region->last_ns < mpi->until_ns - LAST_SEEN_NS)
            row->inside = NULL;
        row->opened_ns = mpi->opened_ns > region->first_ns ? mpi->opened_ns : region->first_ns;
        row->until_ns = row->opened_ns + span_ns;
    }
    free(given_ns);
}

/* Makes the series of CPU and MPI time add up to the ranks' totals, and marks the estimates. */
static struct prorated_totals *correct_series(struct pivot *into, const struct narrowing *narrowing,
                                              struct series_part *parts,
                                              const struct rank_totals *totals,
                                              const struct kept_of_rank *samples)
{
    struct prorated_totals *prorated = memory_new(into->ranks.count, sizeof *prorated);
    double *mpi_seconds = memory_new(into->ranks.count, sizeof *mpi_seconds);
    array_each (mpi, &into->mpi_ranks)
        mpi_seconds[mpi->rank] += seconds_of(mpi->busy_ns);
    array_each (series, &narrowing->whole->series) {
        struct series_part *part = &parts[series->id];
        const struct rank_row *rank = &into->ranks.items[series->rank];
        if (part->row == NO_ROW || !narrowing->region->limits_time)
            continue;
        if (part->is_gauge && !(part->total > 0) && part->last_ns > series->start_ns)
            into->series.items[part->row].caveat = "none of its readings lies in the selection";
        if (!(part->total > 0))
            continue;
        bool carries_phase = narrowing->region->ranks[rank->id].carries_phase,
             is_estimate = part->prorated > TOLERATED_PRORATED_SHARE * part->total;
        if (text_equal(series->name, SERIES_CPU_TIME)) {
            part->scale =
                seconds_of(rank->user_ns + rank->system_ns) / totals[rank->id].cpu_seconds;
            is_estimate &= !(carries_phase && samples[rank->id].is_sampled);
            prorated[rank->id].cpu |= is_estimate;
        } else if (text_equal(series->name, SERIES_MPI_TIME)) {
            part->scale = mpi_seconds[rank->id] / totals[rank->id].mpi_seconds;
            is_estimate &= !carries_phase;
            prorated[rank->id].mpi |=
                is_estimate && part->prorated > NOTABLE_SHARE * seconds_of(rank->wall_ns);
        } else {
            is_estimate = part->cut > TOLERATED_CUT_SHARE * part->total;
            /* An even share would credit a phase with what those around it did. */
            part->is_unknown =
                narrowing->region->selection.phase && part->prorated > NEARLY_ALL * part->total;
        }
        if (part->is_unknown)
            into->series.items[part->row].caveat =
                "its readings are too far apart to tell this phase from those around it";
        else if (is_estimate && !series->caveat)
            into->series.items[part->row].caveat = PRORATED_REASON;
    }
    free(mpi_seconds);
    return prorated;
}

struct prorated_totals *narrow_counters(struct pivot *into, const struct narrowing *narrowing,
                                        const struct kept_of_rank *samples,
                                        const double *busy_seconds)
{
    const struct pivot *whole = narrowing->whole;
    const struct region *region = narrowing->region;
    struct narrowed_points *points =
        memory_new(1, sizeof *points + whole->series.count * sizeof *points->parts);
    *points = (struct narrowed_points){{&whole->points, rewind_points, keep_point}, whole, *region};
    struct series_part *parts = points->parts;
    start_anew(&into->series);
    array_each (series, &whole->series) {
        struct series_row row = *series;
        row.id = region->ranks[row.rank].is_selected ? (int64_t)into->series.count : NO_ROW;
        row.start_ns = row.start_ns > region->first_ns ? row.start_ns : region->first_ns;
        parts[series->id] = (struct series_part){row.id, .scale = 1};
        if (row.id != NO_ROW)
            *array_push(&into->series) = row;
    }
    find_totals(points);
    struct rank_totals *totals = sum_by_rank(whole, parts);
    narrow_ranks(into, narrowing, totals, samples);
    narrow_mpi_ranks(into, narrowing, totals, busy_seconds);
    struct prorated_totals *prorated = correct_series(into, narrowing, parts, totals, samples);
    into->points = (struct points){.view = &points->view};
    array_each (series, &whole->series)
        into->points.count += parts[series->id].is_unknown ? 0 : parts[series->id].kept;
    free(totals);
    return prorated;
}
