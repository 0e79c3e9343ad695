/* A journal counts time from its rank's launch, and a run's tables from the first rank's. */
#include "ingest/draft.h"
#include "run/schema.h"

static void shift(int64_t *time_ns, const struct pivot *pivot, int64_t rank)
{
    *time_ns = (*time_ns + pivot->ranks.items[rank].start_ns) % MAX_AMOUNT;
}

static void shift_point(struct point_row *point, void *context)
{
    const struct pivot *pivot = context;
    shift(&point->time_ns, pivot, pivot->series.items[point->series].rank);
}

void draft_align_ranks(struct draft *draft)
{
    struct pivot *pivot = &draft->run->pivot;
    int64_t origin_ns = INT64_MAX;
    array_each (rank, &pivot->ranks)
        if (draft->ranks.items[rank->id].launch_wall_ns &&
            draft->ranks.items[rank->id].launch_wall_ns < origin_ns)
            origin_ns = draft->ranks.items[rank->id].launch_wall_ns;
    array_each (rank, &pivot->ranks) {
        rank->unix_ns = draft->ranks.items[rank->id].launch_wall_ns;
        rank->start_ns = rank->unix_ns ? (rank->unix_ns - origin_ns) % MAX_AMOUNT : 0;
    }
    array_each (bucket, &pivot->buckets) {
        shift(&bucket->start_ns, pivot, bucket->rank);
        shift(&bucket->end_ns, pivot, bucket->rank);
    }
    array_each (collector, &pivot->collectors) {
        if (collector->from_ns)
            shift(&collector->from_ns, pivot, collector->rank);
        if (collector->until_ns)
            shift(&collector->until_ns, pivot, collector->rank);
    }
    array_each (span, &pivot->spans) {
        shift(&span->start_ns, pivot, track_of(pivot, span->track)->rank);
        shift(&span->end_ns, pivot, track_of(pivot, span->track)->rank);
    }
    array_each (launch, &pivot->launches) {
        shift(&launch->start_ns, pivot, launch->rank);
        shift(&launch->end_ns, pivot, launch->rank);
    }
    array_each (interval, &pivot->mpi_intervals) {
        shift(&interval->start_ns, pivot, pivot->mpi_calls.items[interval->call].rank);
        shift(&interval->end_ns, pivot, pivot->mpi_calls.items[interval->call].rank);
    }
    array_each (sample, &pivot->sample_times)
        shift(&sample->time_ns, pivot, sample->rank);
    array_each (series, &pivot->series)
        shift(&series->start_ns, pivot, series->rank);
    points_edit(&pivot->points, shift_point, pivot);
    array_each (mpi, &pivot->mpi_ranks) {
        shift(&mpi->opened_ns, pivot, mpi->rank);
        shift(&mpi->until_ns, pivot, mpi->rank);
    }
}
