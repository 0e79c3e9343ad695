/* Writes a node's readings to a journal. */
#ifndef FIRN_MONITOR_RECORDER_H
#define FIRN_MONITOR_RECORDER_H

#include "base/map.h"
#include "monitor/node.h"
#include "wire/journal.h"

struct recorder {
    struct journal_writer *journal;
    struct map series;
    struct pool strings;
    int64_t added_ns[BATCH_COUNT];
    bool noted[SENSOR_COUNT];
};

int recorder_open(struct recorder *recorder, const char *path, const char *host, struct error *err);
/* See struct round_record for the width. */
void recorder_add(struct recorder *recorder, const struct readings *readings, int64_t width_ns);
/* The batches that are new since the last call, and what is wrong with any sensor. */
void recorder_add_node(struct recorder *recorder, const struct node_view *node, int64_t width_ns);
/* Drops what has not been flushed. */
void recorder_close(struct recorder *recorder);
/* At the end: names the sensors that are still starting, as NVML may be for seconds. */
void recorder_note_unheard(struct recorder *recorder, const struct node_view *node);

#endif
