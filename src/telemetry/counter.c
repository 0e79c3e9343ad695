#include "telemetry/counter.h"

#include "base/memory.h"
#include "base/statistics.h"

#define USUAL_FACTOR 4 /* times the fastest pace so far */
#define LEAP_FACTOR 100
#define SURE_RETURN_FACTOR 10
#define LONGEST_ERROR_DIP_SECONDS 300
/* An exporter may repeat a value for so long, and then catch up at once. */
#define STALE_SECONDS 60
/* A first reading after a reset that is below this share of a step's growth has missed some. */
#define WHOLE_STEP_SHARE 0.6
/* If the fastest pace is within this factor of the usual one, any shortfall is lost growth. */
#define EVEN_PACE_FACTOR 1.05
#define SHORTEST_LAP 65532 /* the smallest range of a counter that wraps */
#define RECENT_WEIGHT 0.75
enum {
    LONGEST_SURE_DIP = 2
};

static double recent_rate(const struct counter *counter)
{
    return counter->recent_seconds > 0 ? counter->recent_growth / counter->recent_seconds : NAN;
}

static void advance(struct counter *counter, struct sample sample, double growth,
                    struct step_sink sink)
{
    struct span step = {counter->last.time, sample.time};
    counter->last.time = counter->total.span.last = sample.time;
    counter->last.value = sample.value;
    counter->kept++;
    sink.take(step, growth, sink.context);
}

static inline void grow(struct counter *counter, struct sample sample, double growth,
                        struct step_sink sink)
{
    counter->total.growth += growth;
    counter->recent_growth = RECENT_WEIGHT * counter->recent_growth + growth;
    counter->recent_seconds =
        RECENT_WEIGHT * counter->recent_seconds + (sample.time - counter->last.time);
    counter->last_growth_time = growth > 0 ? sample.time : counter->last_growth_time;
    if (counter->kept <= COUNTER_LOOKAHEAD / 2 && counter->nature.is_steady &&
        counter->total.filled.last == 0)
        counter->total.first_rate = recent_rate(counter);
    advance(counter, sample, growth, sink);
}

/* In a long silence a counter may go all the way round, and show nothing of it. */
static bool may_have_lapped(const struct counter *counter, double seconds)
{
    return counter->nature.wraps && seconds > counter->longest_estimate &&
           counter->fastest * seconds > SHORTEST_LAP;
}

/* Takes a reading that goes on at the counter's pace. */
static inline bool follow(struct counter *counter, struct sample sample, struct step_sink sink)
{
    double growth = sample.value - counter->last.value, seconds = sample.time - counter->last.time;
    if (growth < 0 || growth > USUAL_FACTOR * counter->fastest * seconds ||
        may_have_lapped(counter, seconds))
        return false;
    if (growth > counter->fastest * seconds)
        counter->fastest = growth / seconds;
    grow(counter, sample, growth, sink);
    return true;
}

/* A doubtful reading, and what those after it show. */
struct doubt {
    struct sample sample;
    double seconds, rise; /* since the last good reading */
    size_t run;           /* how many readings continue from it, itself included */
    double rate;          /* the pace of those readings; NaN if there is only one */
    double pace;          /* the most that the counter usually gains in a second */
    bool is_possible;     /* as growth from the last good reading, or after a fall, from 0 */
};

static struct doubt examine(const struct counter *counter)
{
    const struct held_sample *held = counter->held;
    struct doubt doubt = {held->sample, held->sample.time - counter->last.time,
                          held->sample.value - counter->last.value, .run = 1};
    for (; doubt.run < counter->held_count; doubt.run++) {
        struct sample before = held[doubt.run - 1].sample, next = held[doubt.run].sample;
        double growth = next.value - before.value;
        if (growth < 0 || (doubt.rise < 0 && next.value >= counter->last.value) ||
            growth > counter->nature.most_per_second * (next.time - before.time + STALE_SECONDS))
            break;
    }
    /* The median of the steps that grow, as a leap among them must not pass for their pace. */
    double rates[COUNTER_LOOKAHEAD];
    size_t count = 0;
    for (size_t i = 1; i < doubt.run; i++)
        if (held[i].sample.value > held[i - 1].sample.value)
            rates[count++] = (held[i].sample.value - held[i - 1].sample.value) /
                             (held[i].sample.time - held[i - 1].sample.time);
    double moving = lower_median(rates, count);
    doubt.rate = doubt.run > 1 ? moving * (double)count / (double)(doubt.run - 1) : NAN;
    doubt.pace = USUAL_FACTOR * fmax(counter->fastest, count > 1 || doubt.rise < 0 ? moving : 0);
    doubt.is_possible = (doubt.rise < 0 ? doubt.sample.value : doubt.rise) <=
                        counter->nature.most_per_second * (doubt.seconds + STALE_SECONDS);
    return doubt;
}

/* The index of the first held reading that undoes the doubtful one's leap without being below the
 * last good reading; 0 if there is none. */
static size_t find_return(const struct counter *counter)
{
    double level = counter->last.value, doubtful = counter->held->sample.value;
    for (size_t i = 1; i < counter->held_count; i++) {
        double value = counter->held[i].sample.value;
        if (doubtful < level ? value >= level : value < doubtful && value != 0)
            return value >= level ? i : 0;
    }
    return 0;
}

static bool could_be_reset(const struct counter *counter, const struct doubt *doubt)
{
    double value = doubt->sample.value;
    bool is_small = value <= counter->last.value / (counter->nature.is_steady ? 1000 : 2);
    /* A counter that keeps over half its value has more likely stepped back, so less is allowed. */
    double factor = value < -doubt->rise ? 1 : 1.0 / USUAL_FACTOR;
    return doubt->is_possible && (is_small || value <= factor * doubt->pace * doubt->seconds);
}

/* If a steady counter reads 0 for long, or leaps up from 0, the zeros do not show when it
 * restarted. */
static bool has_false_zeros(const struct counter *counter, const struct doubt *doubt)
{
    const struct held_sample *next = counter->held, *end = next + counter->held_count;
    while (next < end && next->sample.value == 0)
        next++;
    return counter->nature.is_steady && next > counter->held && next < end &&
           (next[-1].sample.time - doubt->sample.time > counter->longest_estimate ||
            next->sample.value > doubt->pace * (next->sample.time - next[-1].sample.time));
}

static bool is_dip(const struct counter *counter, const struct doubt *doubt, bool is_end)
{
    size_t back = find_return(counter);
    if (!back && has_false_zeros(counter, doubt))
        return true;
    if (!back) {
        bool stays_zero = counter->held[counter->held_count - 1].sample.value == 0;
        return is_end && (stays_zero ? counter->nature.is_steady || counter->held_count == 1
                                     : counter->held_count == 1 && !could_be_reset(counter, doubt));
    }
    struct sample before = counter->held[back - 1].sample, after = counter->held[back].sample;
    /* The first error after a reset may bring the count back to what it was. */
    if (counter->nature.is_rare && before.value == 0 && after.value == 1 &&
        before.time - doubt->sample.time > LONGEST_ERROR_DIP_SECONDS)
        return false;
    /* After a reset, a young counter may climb past its old value by itself. */
    bool has_climbed = before.value > 0 && doubt->run == back &&
                       after.value - before.value <= doubt->pace * (after.time - before.time);
    return back <= LONGEST_SURE_DIP ||
           !(has_climbed && (counter->nature.may_be_sum || could_be_reset(counter, doubt)));
}

/* Errors are often followed by a reset, so for them a leap and a fall are two events. */
static bool is_spike(const struct counter *counter, const struct doubt *doubt, bool is_end)
{
    if (doubt->is_possible && !(counter->nature.is_steady && counter->last.value > 0))
        return false;
    return find_return(counter) || (is_end && counter->held_count == 1 && !doubt->is_possible);
}

/* Crosses a step of which only `seen` is known to be growth. */
static void bridge(struct counter *counter, const struct doubt *doubt, double seen,
                   struct step_sink sink)
{
    double least = fmin(recent_rate(counter), doubt->rate) * doubt->seconds,
           most = fmax(recent_rate(counter), doubt->rate) * doubt->seconds;
    if (!counter->nature.is_steady) {
        grow(counter, doubt->sample, seen, sink);
    } else if (doubt->seconds <= counter->longest_estimate && !isnan(least)) {
        bool is_even = counter->fastest * doubt->seconds <= EVEN_PACE_FACTOR * least;
        bool is_whole = seen >= (is_even || counter->nature.wraps ? 1 : WHOLE_STEP_SHARE) * least;
        double growth = is_whole ? seen : least;
        counter->total.estimated += growth - seen;
        counter->total.doubtful += fmax(0, most - growth);
        grow(counter, doubt->sample, growth, sink);
    } else {
        spans_extend(&counter->total.unknown, (struct span){counter->last.time, doubt->sample.time},
                     0);
        counter->total.growth += seen;
        advance(counter, doubt->sample, NAN, sink);
    }
}

/* The readings since the fork were a long dip or a long spike, if this one goes on from there. */
static bool rejoin(struct counter *counter, const struct doubt *doubt, struct step_sink sink)
{
    double growth = doubt->sample.value - counter->fork.value;
    /* After a true reset, a burst may happen to land near the old trend. */
    double least_leap = (doubt->rise > 0 && !counter->is_astray ? SURE_RETURN_FACTOR : 1) * growth;
    if (counter->fork.value == 0 || !counter->nature.is_steady || growth < 0 ||
        growth > doubt->pace * (doubt->sample.time - counter->fork.time) ||
        fabs(doubt->rise) <= fmax(least_leap, doubt->pace * doubt->seconds))
        return false;
    counter->total.growth = counter->growth_at_fork + growth;
    counter->total.estimated = counter->estimated_at_fork;
    counter->total.doubtful = counter->doubtful_at_fork;
    span_list *unknown = &counter->total.unknown;
    while (unknown->count && unknown->items[unknown->count - 1].first >= counter->fork.time)
        unknown->count--;
    counter->fork.value = 0;
    counter->is_astray = false;
    advance(counter, doubt->sample, NAN, sink);
    return true;
}

static void begin(struct counter *counter, struct sample sample)
{
    counter->total.span = (struct span){
        counter->total.span.last > 0 ? counter->total.span.first : sample.time, sample.time};
    counter->last = sample;
    counter->fork.value = 0;
    counter->last_growth_time = sample.time;
    counter->kept = 1;
}

/* A counter that runs since boot, and leaps from 0 at the job's start to far above its later pace,
 * has either been misread or been unused so far. */
static bool leaps_from_zero(const struct counter *counter, const struct doubt *doubt)
{
    return counter->last.value == 0 && counter->total.growth == 0 &&
           (!doubt->is_possible || (counter->nature.is_since_boot && doubt->pace > 0 &&
                                    doubt->rise > LEAP_FACTOR * doubt->pace * doubt->seconds));
}

/* What a counter gains after a leap that nothing explains may be garbage, unless it comes back. */
static void end_straying(struct counter *counter)
{
    if (counter->is_astray)
        counter->total.doubtful += counter->total.growth - counter->growth_at_fork;
    counter->is_astray = false;
}

static void note_fork(struct counter *counter, bool is_unexplained)
{
    end_straying(counter);
    counter->is_astray = is_unexplained && counter->nature.is_steady && counter->kept > 1;
    counter->fork = counter->last;
    counter->growth_at_fork = counter->total.growth;
    counter->estimated_at_fork = counter->total.estimated;
    counter->doubtful_at_fork = counter->total.doubtful;
}

static void take_rise(struct counter *counter, const struct doubt *doubt, struct step_sink sink)
{
    bool is_suspect = leaps_from_zero(counter, doubt);
    if (is_suspect &&
        doubt->rise > counter->nature.most_per_second / LEAP_FACTOR * doubt->seconds) {
        counter->total.dropped += counter->kept;
        counter->total.span.last = counter->recent_seconds = 0;
        begin(counter, doubt->sample);
        return;
    }
    if (is_suspect && counter->kept <= LONGEST_SURE_DIP)
        counter->total.doubtful += doubt->rise;
    if (doubt->rise > doubt->pace * doubt->seconds && (!doubt->is_possible || !counter->is_astray))
        note_fork(counter, !doubt->is_possible);
    if (doubt->is_possible)
        grow(counter, doubt->sample, doubt->rise, sink);
    else
        bridge(counter, doubt, 0, sink);
}

static void take_fall(struct counter *counter, const struct doubt *doubt, struct step_sink sink)
{
    bool is_reset = could_be_reset(counter, doubt);
    note_fork(counter, !is_reset && -doubt->rise > doubt->pace * doubt->seconds && doubt->pace > 0);
    counter->total.resets += is_reset && !counter->nature.wraps;
    /* The readings before the fall may have been the wrong ones. */
    if (!is_reset && counter->nature.is_steady && -doubt->rise <= counter->total.growth)
        counter->total.doubtful -= doubt->rise;
    bridge(counter, doubt, is_reset && !counter->nature.may_be_sum ? doubt->sample.value : 0, sink);
}

/* node_exporter does not give the range of a RAPL counter. These are Intel's for packages and for
 * DRAM, and AMD's, in joules. With another, the step is estimated. */
static bool take_wrap(struct counter *counter, const struct doubt *doubt, struct step_sink sink)
{
    static const double ranges[] = {65532.610987, 65712.999613, 262143.32885};
    double likely = recent_rate(counter) * doubt->seconds, best = NAN;
    if (!counter->nature.wraps || doubt->rise >= 0 || doubt->sample.value == 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        double growth = ranges[i] + doubt->rise;
        if (ranges[i] >= counter->last.value && growth < ranges[i] / 2 &&
            growth <= doubt->pace * (doubt->seconds + STALE_SECONDS) &&
            !(fabs(growth - likely) >= fabs(best - likely)))
            best = growth;
    }
    if (isnan(best))
        return false;
    counter->fork.value = 0;
    grow(counter, doubt->sample, best, sink);
    return true;
}

static void decide(struct counter *counter, bool is_end, struct step_sink sink)
{
    struct doubt doubt = examine(counter);
    if (may_have_lapped(counter, doubt.seconds)) {
        bridge(counter, &doubt, 0, sink);
        return;
    }
    if (take_wrap(counter, &doubt, sink) || (counter->is_astray && rejoin(counter, &doubt, sink)))
        return;
    if (doubt.rise < 0 ? is_dip(counter, &doubt, is_end) : is_spike(counter, &doubt, is_end)) {
        counter->total.dropped += counter->held->repeats;
        return;
    }
    if (!rejoin(counter, &doubt, sink)) {
        if (doubt.rise < 0)
            take_fall(counter, &doubt, sink);
        else
            take_rise(counter, &doubt, sink);
    }
    counter->fastest = doubt.pace / USUAL_FACTOR;
}

static void work_off(struct counter *counter, bool is_end, struct step_sink sink)
{
    while (counter->held_count) {
        if (!follow(counter, counter->held->sample, sink)) {
            if (!is_end && counter->held_count < COUNTER_LOOKAHEAD)
                return;
            decide(counter, is_end, sink);
        }
        memmove(counter->held, counter->held + 1, --counter->held_count * sizeof *counter->held);
    }
}

void counter_add(struct counter *counter, double time, double value, struct step_sink sink)
{
    struct sample sample = {time, value};
    struct held_sample *next = counter->held + counter->held_count;
    if (!counter->kept) {
        begin(counter, sample);
    } else if (counter->held_count >= 2 && sample.value == 0 && next[-1].sample.value == 0 &&
               next[-2].sample.value == 0) {
        next[-1] = (struct held_sample){sample, next[-1].repeats + 1};
    } else if (counter->held_count || !follow(counter, sample, sink)) {
        *next = (struct held_sample){sample, 1};
        counter->held_count++;
        work_off(counter, false, sink);
    }
}

void counter_pause(struct counter *counter, struct step_sink sink)
{
    struct counter_total *total = &counter->total;
    work_off(counter, true, sink);
    end_straying(counter);
    struct span standstill = {counter->last_growth_time, counter->last.time};
    if (counter->nature.never_rests && counter->kept &&
        span_seconds(standstill) > fmax(counter->longest_estimate, 2 * STALE_SECONDS)) {
        total->frozen_since = standstill.first;
        *array_push(&total->unknown) = standstill;
        spans_merge(&total->unknown, 0);
    }
    total->filled = total->span;
    total->last_rate = counter->nature.is_steady ? fmax(0, recent_rate(counter)) : 0;
    counter->kept = 0;
}

static void fill_in(struct counter_total *total, double *end, double time, double rate,
                    double longest)
{
    double seconds = fabs(time - *end);
    if (seconds > longest)
        return;
    total->growth += rate * seconds;
    total->estimated += rate * seconds;
    *end = time;
}

void counter_total_extend(struct counter_total *total, struct span span, double longest)
{
    span = span_join(span, total->filled);
    fill_in(total, &total->filled.first, span.first, total->first_rate, longest);
    fill_in(total, &total->filled.last, span.last, total->last_rate, longest);
}
