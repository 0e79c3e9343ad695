/* Programs with one planted fault each, beside which the rules were written. */
#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "advice.h"

struct Link {
    Link *next;
    double value[7];
};

APART static double walk_list(const Link *link)
{
    double sum = 0;
    for (; link; link = link->next)
        sum += link->value[0];
    return sum;
}

static double list()
{
    const long count = 1000000;
    std::vector<Link> links(count);
    int *order = shuffled(count);
#ifdef CURED
    std::sort(order, order + count);
#endif
    for (long i = 0; i + 1 < count; i++)
        links[order[i]] = {&links[order[i + 1]], {1}};
    double sum = 0;
    REPEAT(16)
    sum += walk_list(&links[order[0]]);
    return sum;
}

struct Particle {
    double position[3], velocity[3], mass, charge;
};

#ifdef CURED
APART static void scale_masses(std::vector<double> &masses)
{
    for (double &mass : masses)
        mass = mass * 0.999 + 1;
}
#else
APART static void scale_masses(std::vector<Particle> &particles)
{
    for (Particle &particle : particles)
        particle.mass = particle.mass * 0.999 + 1;
}
#endif

static double fields()
{
#ifdef CURED
    std::vector<double> particles(2000000);
#else
    std::vector<Particle> particles(2000000);
#endif
    REPEAT(130)
    scale_masses(particles);
    return (double)particles.size();
}

APART static void smooth(std::vector<double> &to, const std::vector<double> &from)
{
    for (size_t i = 1; i + 1 < from.size(); i++)
        to[i] = std::max(0.0, (from[i - 1] + from[i] + from[i + 1]) * 0.33);
}

/* The cure lies in the flags. */
static double smoothing()
{
    std::vector<double> a(2000, 1), b(2000, 2);
    REPEAT(30000)
    {
        smooth(a, b);
        smooth(b, a);
    }
    return a[9];
}

struct Counter {
#ifdef CURED
    alignas(128)
#endif
        std::atomic<long> value;
};

APART static void count_events(Counter &counter)
{
    for (long i = 0; i < 400000 * percent; i++)
        counter.value.fetch_add(1, std::memory_order_relaxed);
}

static double counters()
{
    alignas(128) static Counter counters[2];
    std::thread other(count_events, std::ref(counters[1]));
    count_events(counters[0]);
    other.join();
    return (double)counters[1].value;
}

MAIN_WITH(PROGRAM(list), PROGRAM(fields), PROGRAM(smoothing), PROGRAM(counters))
