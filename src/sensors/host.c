/* CPU, memory, disks and Ethernet, from /proc. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "sensors/files.h"
#include "sensors/interfaces.h"
#include "sensors/sensor.h"

#define SECTOR_BYTES 512
/* Not counted: their traffic is that of the disks below them, or never leaves memory. */
#define NO_DISKS "loop* ram* zram* dm-* md* sr* nvme*c*n*"
/* For each core. More than a reading's delay and a tick can explain is a fault of the count. */
#define MOST_HELD_BACK_SECONDS 0.2

struct host {
    struct buffer text;
    struct interfaces interfaces;
    /* The state of limit_cpu_time after the last reading, in seconds. */
    double time, counted, reported, held_back;
};

static void read_cpu(char *text, struct readings *out)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IOWAIT,
        IRQ,
        SOFTIRQ,
        FIELDS
    };
    double ticks[FIELDS], cores = 0;
    numbers_in_line(text + strcspn(text, " "), ticks, FIELDS);
    readings_add(out, METRIC_CPU_BUSY, "",
                 (ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ]) /
                     (double)sysconf(_SC_CLK_TCK));
    while ((text = strchr(text, '\n')) && text_starts_with(++text, "cpu"))
        cores++;
    readings_add(out, METRIC_CPU_CORES, "", cores > 0 ? cores : NAN);
}

static void read_memory(char *text, struct readings *out)
{
    double huge = (number_after(text, "HugePages_Total:") - number_after(text, "HugePages_Free:")) *
                  number_after(text, "Hugepagesize:");
    readings_add(out, METRIC_MEMORY_SIZE, "", 1024 * number_after(text, "MemTotal:"));
    readings_add(out, METRIC_MEMORY_AVAILABLE, "", 1024 * number_after(text, "MemAvailable:"));
    readings_add(out, METRIC_MEMORY_HELD, "",
                 1024 * (number_after(text, "\nAnonPages:") + number_after(text, "\nShmem:") +
                         fmax(0, huge)));
}

static void read_disks(char *text, struct readings *out)
{
    enum {
        SECTORS_READ = 2,
        SECTORS_WRITTEN = 6,
        FIELDS
    };
    for (char *line; (line = strsep(&text, "\n"));) {
        line += strspn(line, " 0123456789");
        const char *name = strsep(&line, " ");
        /* Only whole disks are in /sys/block. */
        if (!line || text_matches_any(name, NO_DISKS) || !files_exist("/sys/block", name))
            continue;
        double fields[FIELDS];
        numbers_in_line(line, fields, FIELDS);
        const char *labels = readings_labels(out, "device", name);
        readings_add(out, METRIC_DISK_READ, labels, fields[SECTORS_READ] * SECTOR_BYTES);
        readings_add(out, METRIC_DISK_WRITTEN, labels, fields[SECTORS_WRITTEN] * SECTOR_BYTES);
    }
}

static const struct part {
    const char *path;
    void (*parse)(char *text, struct readings *out);
} parts[] = {
    {"/proc/stat", read_cpu},
    {"/proc/meminfo", read_memory},
    {"/proc/diskstats", read_disks},
    {0},
};

static void read_host(void *state, struct readings *out)
{
    struct host *host = state;
    struct buffer *text = &host->text;
    for (const struct part *part = parts; part->path; part++)
        if (sysroot_read(part->path, text) && text->size)
            part->parse(text->data, out);
    if (sysroot_read("/proc/net/dev", text) && text->size)
        interfaces_read(&host->interfaces, text->data, out);
}

static struct reading *find_reading(struct readings *readings, enum metric metric)
{
    array_each (reading, &readings->values)
        if (reading->metric == metric)
            return reading;
    return NULL;
}

/* The kernel counts in ticks, and is read a little after the reading's time. So between two
 * readings there can seem to be more CPU time than the cores have. The excess is carried over to
 * later readings. */
static void limit_cpu_time(void *state, struct readings *readings)
{
    struct host *host = state;
    struct reading *busy = find_reading(readings, METRIC_CPU_BUSY);
    const struct reading *cores = find_reading(readings, METRIC_CPU_CORES);
    if (!busy || !cores)
        return;
    double time = seconds_of(readings->wall_ns),
           growth = fmax(0, host->held_back + busy->value - host->counted),
           possible = host->time > 0 ? cores->value * fmax(0, time - host->time) : INFINITY;
    host->time = time;
    host->counted = busy->value;
    host->held_back = fmin(fmax(0, growth - possible), cores->value * MOST_HELD_BACK_SECONDS);
    host->reported += fmin(growth, possible);
    busy->value = host->reported;
}

const struct sensor host_sensor = {"host", sizeof(struct host), .read = read_host,
                                   .settle = limit_cpu_time};
