#include "job/launch/sensors.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "job/installed.h"
#include "monitor/late_marks.h"
#include "monitor/spool.h"
#include "process/scheduler.h"
#include "sensors/job_id.h"
#include "wire/sensor_link.h"

#define SHORTEST_INTERVAL_SECONDS 0.1
enum {
    FIRST_PATIENCE_MS = 250,
    LAST_PATIENCE_MS = 5000,
};

#define COPY(member, text) snprintf(member, sizeof(member), "%s", (text) ? (text) : "")

static struct path real_directory(const struct run *run)
{
    struct path real;
    return realpath(run->directory.text, real.text) ? real : run->directory;
}

void sensors_name_run(const struct run *run, struct buffer *environment)
{
    buffer_printf(environment, RUN_VARIABLE "=%s%c", real_directory(run).text, '\0');
}

static void exec_sensors(const void *path)
{
    execl(path, FILE_SENSORS, (char *)NULL);
}

/* Outside a scheduler the job is called after its run. */
static void name_job(struct sensor_orders *orders, const struct run *run)
{
    struct site_job job = job_of_environment(NULL);
    const char *jobid = *job.id ? job.id : path_base(orders->run.text);
    COPY(orders->jobid, jobid);
    COPY(orders->partition, job.partition);
    COPY(orders->nodes, job.nodes);
    COPY(orders->user, run->manifest.provenance.user);
    COPY(orders->host, run->manifest.machine.host);
}

void sensors_start(struct helper *sensors, struct run *run, const struct settings *settings,
                   bool is_large_job)
{
    struct sensor_orders orders = {
        .run = real_directory(run),
        .journal = run_sensors_path(run),
        .interval_ns =
            settings->interval_seconds > 0
                ? llround(fmax(SHORTEST_INTERVAL_SECONDS, settings->interval_seconds) * 1e3) *
                      NS_PER_MS
                : 0,
        .flushes_rarely = is_large_job,
        .push_buffer_bytes = llround(settings->push_buffer_mib * MIB),
    };
    name_job(&orders, run);
    COPY(orders.push_url.text, settings->push_url);
    COPY(orders.ca_file.text, settings->ca_file);
    struct error err;
    if (helper_start(sensors, exec_sensors, installed_path(FILE_SENSORS).text, &err) < 0)
        run_degrade(run, DEGRADED_SENSORS_STOPPED, "%s", err.text);
    helper_send(sensors, &orders, sizeof orders);
}

void sensors_await_first(struct helper *sensors, struct run *run)
{
    struct sensor_report report;
    if (!helper_receive(sensors, &report, sizeof report, FIRST_PATIENCE_MS) || !report.is_last)
        return;
    if (report.recording.text[0])
        run_degrade(run, DEGRADED_SENSORS_STOPPED, "%s", report.recording.text);
    helper_stop(sensors);
}

void sensors_ask_for_last(const struct helper *sensors)
{
    helper_send(sensors, "", 1);
}

void sensors_await_last(const struct helper *sensors, struct run *run)
{
    struct sensor_report report = {0};
    while (!report.is_last && helper_receive(sensors, &report, sizeof report, LAST_PATIENCE_MS))
        continue;
    if (sensors->pid && !report.is_last)
        run_degrade(run, DEGRADED_SENSORS_STOPPED,
                    "firn-sensors on `%s` did not start, died or hung", run->manifest.machine.host);
    if (report.recording.text[0])
        run_degrade(run, DEGRADED_SENSORS_STOPPED, "%s", report.recording.text);
    if (report.pushing.text[0])
        run_degrade(run, DEGRADED_PUSH_FAILED, "%s", report.pushing.text);
}

void sensors_gather_marks(struct run *run)
{
    struct error err;
    path_list spools = run_journals(run, SPOOL_SUFFIX);
    array_each (spool, &spools)
        if (late_marks_record(*spool, &err) < 0)
            run_degrade(run, DEGRADED_SENSORS_STOPPED, "%s", err.text);
    array_free(&spools);
}
