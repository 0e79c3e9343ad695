#include "monitor/late_marks.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "format/labels.h"
#include "monitor/recorder.h"
#include "monitor/spool.h"
#include "run/run.h"

/* Keeps the marks in order, as a series has one sample at a time. */
#define SPACING_NS 1000

/* What a node's journal says of its job. */
struct presence {
    struct buffer host, jobid;
    int64_t sensors, job_sensor; /* in the journal's numbers */
    int64_t round_ns, last_seen_ns;
};

static int follow_job(const struct record *record, void *context, struct error *err)
{
    (void)err;
    struct presence *job = context;
    if (record->type == RECORD_SENSOR_HOST && !job->host.size) {
        buffer_printf(&job->host, "%s", record->sensor_host.host);
    } else if (record->type == RECORD_SENSOR) {
        if (job->job_sensor < 0 && text_equal(record->sensor.metric, metrics[METRIC_JOB].name)) {
            struct buffer name = {0};
            labels_next(&(const char *){record->sensor.labels}, &name, &job->jobid);
            buffer_free(&name);
            job->job_sensor = job->sensors;
        }
        job->sensors++;
    } else if (record->type == RECORD_ROUND) {
        job->round_ns = record->round.wall_ns;
    } else if (record->type == RECORD_LEVEL && record->level.sensor == job->job_sensor) {
        job->last_seen_ns = job->round_ns;
    }
    return 0;
}

/* A job's card ends with its readings, so the marks are dated to the last of those. */
static int write_journal(const char *path, const struct presence *job, const mark_list *marks,
                         struct error *err)
{
    struct recorder recorder;
    int64_t wall_ns = job->last_seen_ns;
    int result = recorder_open(&recorder, path, buffer_text(&job->host), err);
    for (struct mark *mark = marks->items; result == 0 && mark < marks->items + marks->count;
         mark++) {
        struct readings made = {.wall_ns = wall_ns += SPACING_NS};
        snprintf(mark->jobid, sizeof mark->jobid, "%s", buffer_text(&job->jobid));
        mark_add_reading(&made, mark, true);
        recorder_add(&recorder, &made, 0);
        readings_free(&made);
        if (journal_is_full(recorder.journal) || mark + 1 == marks->items + marks->count)
            result = journal_flush(recorder.journal, err);
    }
    recorder_close(&recorder);
    return result;
}

static int record_beside(const char *node, const mark_list *marks, struct error *err)
{
    struct presence job = {.job_sensor = -1};
    journal_read(path_of("%s" SENSORS_SUFFIX, node).text, follow_job, &job,
                 &(struct journal_state){0}, err);
    int result = job.last_seen_ns
                     ? write_journal(path_of("%s.late" SENSORS_SUFFIX, node).text, &job, marks, err)
                     : error_set(err, "no sensors were read there");
    buffer_free(&job.host);
    buffer_free(&job.jobid);
    return result < 0 ? error_wrap(err, "annotations from `%s` are lost", path_base(node)) : 0;
}

int late_marks_record(const char *spool, struct error *err)
{
    struct path node = path_of("%.*s", (int)(strlen(spool) - strlen(SPOOL_SUFFIX)), spool);
    mark_list marks = spool_take(spool);
    unlink(spool);
    int result = marks.count ? record_beside(node.text, &marks, err) : 0;
    array_free(&marks);
    return result;
}
