#include "analysis/parallel/balance.h"

#include <inttypes.h>
#include <math.h>

#define LEAST_LATE_SHARE 0.05
#define LEAST_LATE_SECONDS 0.05

/* Their totals would make a rank look late for having run more often. */
static bool differ_in_launches(const struct profile *profile, const rank_list *ranks)
{
    int64_t first = 0;
    array_each (rank, ranks) {
        first = first ? first : rank->launches;
        if (profile->run->manifest.launch.steps && rank->launches && rank->launches != first)
            return true;
    }
    return false;
}

static void weigh_balance(struct balance *balance, const struct profile *profile,
                          const rank_list *ranks, struct pool *strings)
{
    const struct rank_summary *busiest = NULL, *idlest = NULL;
    const char *doubt = NULL;
    double sum = 0, span = 0, count = 0, longest = 0;
    bool has_span = profile->run->pivot.mpi_ranks.count;
    array_each (rank, ranks) {
        struct quantity useful = rank->useful_seconds;
        doubt = doubt ? doubt : useful.reason;
        if (!quantity_known(useful))
            continue;
        busiest = !busiest || useful.value > busiest->useful_seconds.value ? rank : busiest;
        idlest = !idlest || useful.value < idlest->useful_seconds.value ? rank : idlest;
        span = fmax(span, fmax(useful.value, rank->mpi_span_seconds));
        has_span |= rank->mpi_span_seconds > 0;
        longest = fmax(longest, useful.value + rank->preempted_seconds);
        sum += useful.value;
        count++;
    }
    if (count >= 2 && count < (double)profile->region.rank_count)
        doubt = pool_printf(strings, "only %.0f of the %zu ranks count", count,
                            profile->region.rank_count);
    if (busiest) /* as if none had been preempted */
        span -= longest - busiest->useful_seconds.value;
    if (differ_in_launches(profile, ranks)) {
        doubt = "the launches have different numbers of ranks; --phase gives that of each";
        count = 0;
    }
    const char *lack = doubt ? doubt : NO_RECORD;
    struct quantity most =
        quantity_doubt(known_if(count >= 2, "busiest_useful_seconds",
                                busiest ? busiest->useful_seconds.value : 0, UNIT_SECONDS, lack),
                       doubt);
    struct quantity mean = balance->mean_seconds = quantity_doubt(
        known_if(count >= 2, "mean_useful_seconds", sum / count, UNIT_SECONDS, lack), doubt);
    balance->setup_seconds =
        busiest && !profile->run->pivot.mpi_ranks.count ? busiest->setup_seconds : 0;
    balance->span_seconds = quantity_measured("span_seconds", span, UNIT_SECONDS);
    struct quantity mpi_span =
        known_if(has_span, "span_seconds", span, UNIT_SECONDS, "no MPI call was counted");
    balance->imbalance = quantity_ratio("imbalance", UNIT_RATIO, most, mean);
    balance->gain_seconds =
        quantity_from("gain_seconds", most.value - mean.value, UNIT_SECONDS, most, mean);
    balance->load_balance = quantity_ratio("load_balance", UNIT_RATIO, mean, most);
    balance->communication_efficiency =
        quantity_ratio("communication_efficiency", UNIT_RATIO, most, mpi_span);
    balance->parallel_efficiency =
        quantity_ratio("parallel_efficiency", UNIT_RATIO, mean, mpi_span);
    bool known = busiest && idlest && quantity_known(balance->imbalance);
    balance->busiest_rank = known ? busiest->row->id : NO_ROW;
    balance->idlest_rank = known ? idlest->row->id : NO_ROW;
}

static const char *describe_balance(const struct balance *balance, struct pool *strings)
{
    if (balance->busiest_rank == NO_ROW)
        return pool_printf(strings, "Balance: unavailable, as %s.", balance->imbalance.reason);
    struct buffer text = {0};
    buffer_printf(&text, "Balance: the busiest rank, %" PRId64 ", works %s%.2f times the mean",
                  balance->busiest_rank, balance->imbalance.reason ? "~" : "",
                  balance->imbalance.value);
    if (quantity_known(balance->parallel_efficiency))
        buffer_printf(&text,
                      "; parallel efficiency %.0f%% = load balance %.0f%% × communication %.0f%%",
                      100 * balance->parallel_efficiency.value, 100 * balance->load_balance.value,
                      100 * balance->communication_efficiency.value);
    if (balance->imbalance.reason)
        buffer_printf(&text, " (estimated: %s)", balance->imbalance.reason);
    buffer_add_byte(&text, '.');
    return pool_take(strings, &text);
}

struct balance balance_of(const struct profile *profile, const rank_list *ranks,
                          struct pool *strings)
{
    struct balance balance = {.is_of_timeline = ranks->count && ranks->items->is_of_timeline};
    weigh_balance(&balance, profile, ranks, strings);
    if (profile->region.rank_count > 1)
        balance.text = describe_balance(&balance, strings);
    return balance;
}

/* Long imports must not hide a rank that is late in each step. */
bool has_late_rank(const struct balance *balance)
{
    double gain = balance->gain_seconds.value;
    return gain >= LEAST_LATE_SHARE * (balance->span_seconds.value - balance->setup_seconds) &&
           gain >= LEAST_LATE_SECONDS;
}
