/* Bytes, calls and time by file, and by the line that calls. */
#ifndef FIRN_ANALYSIS_WAITS_FILES_H
#define FIRN_ANALYSIS_WAITS_FILES_H

#include "analysis/waits/kinds.h"

#define UNNAMED_FILES "[not identified]"
enum {
    SMALL_CALL_BYTES = 2048 /* below the buffer of any library */
};

struct file_line {
    struct source_place place;
    const char *call;
    double seconds;
    /* The file's, shared out by the sizes that samples saw; 0 if the call moves nothing. */
    double calls, bytes;
};

struct file_use {
    const char *key; /* the path */
    double read_bytes, written_bytes, reads, writes;
    double seconds, sync_seconds;
    ARRAY(struct file_line) lines; /* by falling time */
};

/* By falling time, and then by falling bytes. */
typedef ARRAY(struct file_use) file_list;

file_list files_of(const struct states *states);
void files_free(file_list *files);
/* NULL if there is none. */
const struct file_use *file_named(const file_list *files, const char *path);
bool call_syncs(const char *call);

static inline double file_bytes(const struct file_use *file)
{
    return file->read_bytes + file->written_bytes;
}

#endif
