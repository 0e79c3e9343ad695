#include "agent/python/threads.h"

#include <math.h>

#define STRAY_SHARE 0.03

struct followed_thread {
    int32_t key;
    struct interpreter_code interpreter;
};

struct weighed_point {
    struct code_point point;
    int64_t weight;
};

typedef ARRAY(struct weighed_point) point_list;

struct time_pool {
    struct thread_record key;
    point_list held, claims;
    bool was_claimed;
    struct code_point last_claim;
};

struct python_threads python_threads_new(void)
{
    return (struct python_threads){MAP_OF(struct followed_thread), MAP_OF(struct time_pool)};
}

static void free_pool(struct time_pool *pool)
{
    array_free(&pool->held);
    array_free(&pool->claims);
}

void python_threads_free(struct python_threads *threads)
{
    map_each (struct time_pool, pool, &threads->pools)
        free_pool(pool);
    map_free(&threads->pools);
    map_free(&threads->interpreters);
}

void python_threads_add(struct python_threads *threads, int32_t tid,
                        struct interpreter_code interpreter)
{
    ((struct followed_thread *)map_add(&threads->interpreters, &tid, NULL))->interpreter =
        interpreter;
}

void python_threads_remove(struct python_threads *threads, int32_t tid)
{
    struct followed_thread *thread = map_find(&threads->interpreters, &tid);
    if (thread)
        map_remove(&threads->interpreters, thread);
}

const struct interpreter_code *python_threads_interpreter(const struct python_threads *threads,
                                                          int32_t tid)
{
    const struct followed_thread *thread = map_find(&threads->interpreters, &tid);
    return thread ? &thread->interpreter : NULL;
}

void python_threads_hold(struct python_threads *threads, struct thread_record thread,
                         struct code_point point, int64_t weight)
{
    struct time_pool *pool = map_add(&threads->pools, &thread, NULL);
    threads->held_ns += weight;
    *array_push(&pool->held) = (struct weighed_point){point, weight};
}

void python_threads_claim(struct python_threads *threads, struct thread_record thread,
                          struct code_point point, int64_t weight)
{
    struct time_pool *pool = map_add(&threads->pools, &thread, NULL);
    *array_push(&pool->claims) = (struct weighed_point){point, weight > 0 ? weight : 1};
    pool->was_claimed = true;
    pool->last_claim = point;
}

static double sum_of(const point_list *points)
{
    double sum = 0;
    array_each (item, points)
        sum += (double)item->weight;
    return sum;
}

/* A thread that runs seldom has buckets without a stop. Its last stop then stands for them. */
static void share_out(struct time_pool *pool, struct tally *tally)
{
    double held = sum_of(&pool->held), claimed = sum_of(&pool->claims);
    if (pool->claims.count)
        array_each (claim, &pool->claims)
            tally_sample(tally, pool->key, claim->point,
                         llround(held * (double)claim->weight / claimed));
    else if (!pool->was_claimed)
        array_each (sample, &pool->held)
            tally_sample(tally, pool->key, sample->point, sample->weight);
    else if (held > 0)
        tally_weight(tally, pool->key, pool->last_claim, llround(held));
    pool->held.count = pool->claims.count = 0;
}

void python_threads_share_out(struct python_threads *threads, struct tally *tally)
{
    if (threads->held_ns || threads->other_ns)
        threads->only_interpret =
            (double)threads->other_ns < STRAY_SHARE * (double)threads->held_ns;
    threads->held_ns = threads->other_ns = 0;
    for (size_t i = threads->pools.count; i-- > 0;) {
        struct time_pool *pool = (struct time_pool *)threads->pools.entries + i;
        share_out(pool, tally);
        if (python_threads_interpreter(threads, (int32_t)pool->key.tid))
            continue;
        free_pool(pool);
        map_remove(&threads->pools, pool);
    }
}
