#include "base/memory.h"
#include "base/text.h"
#include "run/tables/declare.h"

struct sampler_traits sampler_traits(const char *sampler)
{
    static const struct {
        const char *name;
        struct sampler_traits traits;
    } samplers[] = {
        {"perf", {.takes_samples = true, .reads_registers = true}},
        {"timer", {.takes_samples = true, .folds_kernel = true}},
    };
    for (size_t i = 0; i < COUNT_OF(samplers); i++)
        if (text_equal(sampler, samplers[i].name))
            return samplers[i].traits;
    return (struct sampler_traits){0};
}

/* clang-format off */
const struct table_schema ranks_tables[] = {
    {TABLE(ranks, rank_row, "A row for each rank, by its number; one for a serial run. All times count from the first rank's launch, on the nodes' own clocks."), .columns = {
        {ID(rank_row)},
        {OPTIONAL(rank_row, host, "null for a rank that left nothing")},
        {AMOUNT(rank_row, start_ns, "its launch")},
        {COLUMN(rank_row, unix_ns, "its launch, since 1970")},
        {AMOUNT(rank_row, ended, "1 if its end was seen; if not, its wall and user time are those of its last reading, and the rest is 0")},
        {COLUMN(rank_row, exit_code, "as a shell shows it; in a script, that of its first launch to fail")},
        {COLUMN(rank_row, signal, "that ended it, or 0")},
        {AMOUNT(rank_row, wall_ns, "how long it ran")},
        {AMOUNT(rank_row, user_ns, "CPU time in user mode, with that of the children that it waited for")},
        {AMOUNT(rank_row, system_ns, "CPU time in the kernel, with that of the children that it waited for")},
        {AMOUNT(rank_row, peak_rss_bytes, "of its largest process")},
    }},
    {TABLE(collectors, collector_row, "The agents that recorded the run."), .columns = {
        {ROW_OF(ranks, collector_row, rank, "the rank that the agent recorded")},
        {COLUMN(collector_row, sampler, "`perf`, `timer`, or `none` where it only counted")},
        {AMOUNT(collector_row, period_ns, "CPU time between two samples of a thread, before sampling thins out")},
        {AMOUNT(collector_row, sees_kernel, "1 if time in the kernel has samples of its own")},
        {AMOUNT(collector_row, cpu_ns, "the agent's own CPU time; 0 if it was cut short")},
        {AMOUNT(collector_row, peak_rss_bytes, "the agent's own memory; 0 if it was cut short")},
        {AMOUNT(collector_row, interrupt_ns, "for how long a sample keeps a thread from its work; 0 if not measured")},
        {AMOUNT(collector_row, from_ns, "when `--delay` let it begin to sample; 0 if at the launch")},
        {AMOUNT(collector_row, until_ns, "when `--duration` made it stop; 0 if it went on to the end")},
    }},
    {0},
};
/* clang-format on */
