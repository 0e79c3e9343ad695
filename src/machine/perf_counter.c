#include "machine/perf_counter.h"

#include <errno.h>
#include <unistd.h>

#include "machine/perf_access.h"

static int open_encoding(struct perf_counter *counter, const struct counter_order *order, pid_t pid,
                         struct error *err)
{
    struct perf_event_attr attr = {
        .type = order->encodings[counter->fd_count].type,
        .config = order->encodings[counter->fd_count].config,
        .config1 = order->encodings[counter->fd_count].config1,
        .config2 = order->encodings[counter->fd_count].config2,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_user = order->only_in_kernel,
        .exclude_kernel = order->only_in_user,
    };
    int fd = perf_open(&attr, pid, -1, err);
    if (fd < 0 && (errno == ENOENT || errno == EOPNOTSUPP))
        return error_set(err, "this machine has no counter for it");
    if (fd < 0)
        return -1;
    counter->fds[counter->fd_count++] = fd;
    counter->misses_kernel = attr.exclude_kernel && !order->only_in_user;
    if (counter->misses_kernel && order->only_in_kernel)
        return error_set(err, "it happens in the kernel, which this user may not watch");
    return 0;
}

int perf_counter_open(struct perf_counter *counter, const struct counter_order *order, pid_t pid,
                      struct error *err)
{
    /* Time on the other type of core is not time in which the event went uncounted. */
    *counter = (struct perf_counter){.scales = !order->one_core_type_of_several};
    while (counter->fd_count < order->encoding_count) {
        if (open_encoding(counter, order, pid, err) < 0) {
            perf_counter_close(counter);
            return -1;
        }
    }
    return 0;
}

/* Each type of core counts while the application is on it, so counts and running times add up. */
int64_t perf_counter_read(struct perf_counter *counter)
{
    uint64_t raw = 0, running_ns = 0, enabled_ns = 0;
    for (int i = 0; i < counter->fd_count; i++) {
        struct {
            uint64_t count, enabled_ns, running_ns;
        } reading;
        if (read(counter->fds[i], &reading, sizeof reading) != sizeof reading)
            return UNKNOWN_COUNT;
        raw += reading.count;
        running_ns += reading.running_ns;
        enabled_ns = reading.enabled_ns > enabled_ns ? reading.enabled_ns : enabled_ns;
    }
    /* If the event did not run in this interval, the next interval's rate will stand for both. */
    if (running_ns <= counter->running_ns)
        return running_ns && enabled_ns == counter->enabled_ns ? (int64_t)counter->scaled
                                                               : UNKNOWN_COUNT;
    double scale =
        (double)(enabled_ns - counter->enabled_ns) / (double)(running_ns - counter->running_ns);
    /* The unsigned difference is right across a wrap, too. */
    counter->scaled += (double)(raw - counter->raw) * (counter->scales && scale > 1 ? scale : 1);
    counter->raw = raw;
    counter->running_ns = running_ns;
    counter->enabled_ns = enabled_ns;
    return (int64_t)counter->scaled;
}

void perf_counter_close(struct perf_counter *counter)
{
    while (counter->fd_count > 0)
        close(counter->fds[--counter->fd_count]);
}
