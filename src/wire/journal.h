/* The file that a recording appends to: a magic line, then blocks of records. A block carries its
 * length and a CRC-32, so a reader passes over one that a crash or a full disk has torn, and finds
 * the next. A record is a type, a length and fields; readers pass over types and trailing fields
 * that they do not know, and read fields that a record lacks as zero. The writers of one node may
 * share a journal: each appends the magic line, and then whole blocks. */
#ifndef FIRN_WIRE_JOURNAL_H
#define FIRN_WIRE_JOURNAL_H

#include <stdbool.h>

#include "base/error.h"
#include "wire/records.h"

struct journal_writer;

/* Creates the file if need be, and holds a lock that tells readers that it is still growing. */
struct journal_writer *journal_open(const char *path, int64_t rank, struct error *err);
/* A string that is NULL is written as an empty one. */
void journal_add(struct journal_writer *journal, const struct record *record);
/* Whether a flush is due, whatever the time: readers take too large a block for damage. */
bool journal_is_full(const struct journal_writer *journal);
/* Appends the records added so far as one block. After a failure nothing more is written, and each
 * later block fails with the same error. */
int journal_flush(struct journal_writer *journal, struct error *err);
void journal_close(struct journal_writer *journal); /* accepts NULL */

/* An empty file still fits on a full disk, so its name keeps the cause. Writers leave one beside
 * their journal. Only an errno that means a lack of room is noted; 0 is none. */
void journal_mark_stop(const char *directory, int cause);
int journal_stop_cause(const char *directory);

struct journal_state {
    bool growing;                    /* a writer still has it open */
    bool torn;                       /* it ends in a block that is cut or damaged */
    size_t skipped_bytes, first_gap; /* damage between sound blocks; current during a visit */
};

bool journal_is_growing(const char *path);

/* A record's strings are valid during the call only. */
typedef int journal_visitor(const struct record *record, void *context, struct error *err);

int journal_read(const char *path, journal_visitor *visit, void *context,
                 struct journal_state *state, struct error *err);

#endif
