/* What the writers of the record files share. */
#ifndef FIRN_SIM_RECORDS_WRITING_H
#define FIRN_SIM_RECORDS_WRITING_H

#include "format/timestamp.h"
#include "sim/records/records.h"

/* A file that grows by appending. It is open only while it is written to, as there may be one for
 * each of thousands of ranks. */
struct record_file {
    char *path;
    struct buffer text;
};

struct ticker {
    const char *setting;
    int64_t interval_ps, last_ps;
};

/* A send or receive of a collective, until the rank's trace is annotated. */
struct expanded {
    uint64_t id;
    int64_t bytes, start_ps, end_ps, wall_us;
    int32_t peer, tag;
    enum collective type;
    bool is_send;
};

struct rank_records {
    struct record_file profile;
    ARRAY(struct expanded) expanded; /* the latest; earlier ones lie in the scratch file */
    ARRAY(off_t) spilled;
};

struct records {
    struct simulation *simulation;
    struct path directory, name;
    struct error failure;
    int64_t opened_ns, stamped_us;
    struct timestamp_text stamp;
    struct record_file transfers, progress, devices;
    struct ticker beacon, profiler, device_ticker;
    struct rank_records *ranks;
    struct map ports;
    int scratch;
    off_t scratch_size;
};

/* NAME-RECORD-SHARD.SUFFIX, with its first line. */
struct record_file record_file_open(const struct records *records, const char *record,
                                    const char *suffix, const char *heading);
/* Writes the buffered text if there is enough of it. */
void record_file_settle(struct records *records, struct record_file *file);
void record_file_flush(struct records *records, struct record_file *file);
/* Flushes and frees the file. Accepts a zeroed one. */
void record_file_close(struct records *records, struct record_file *file);

/* Advances to the next tick and returns true, if that tick is due by `time_ps`. */
bool ticker_ticks(struct records *records, struct ticker *ticker, int64_t time_ps);

/* Simulated time counts from 0, and in the records from StartTime. */
static inline int64_t records_ns(const struct records *records, int64_t time_ps)
{
    return (records->simulation->settings->start_ps + time_ps) / PS_PER_NS;
}

/* The last component of the traces' prefix. */
const char *records_prefix(const struct records *records);

void write_placement(struct records *records);
void write_completions(struct records *records);
void write_collectives(struct records *records);
void write_percentiles(struct records *records);
void open_devices(struct records *records);
void write_profiles(struct records *records, int64_t time_ps);
void keep_expanded(struct records *records, const struct exchange *exchange, int64_t end_ps);
void write_annotated(struct records *records, struct rank *rank);

#endif
