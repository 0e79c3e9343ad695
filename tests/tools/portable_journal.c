/* Usage: portable-journal FROM TO. Copies the journal of one rank, with each module's path cut to
 * its file name. The copy finds the binaries that lie in the current directory, and no others, so
 * it gives the same report on every machine. */
#include <stdio.h>

#include "base/file.h"
#include "wire/journal.h"

struct copy {
    const char *path;
    struct journal_writer *journal;
};

static int copy_record(const struct record *original, void *context, struct error *err)
{
    struct copy *copy = context;
    struct record record = *original;
    if (record.type == RECORD_AUTHOR) { /* it begins a block */
        if (!copy->journal)
            copy->journal = journal_open(copy->path, record.author.rank, err);
        return copy->journal ? journal_flush(copy->journal, err) : -1;
    }
    if (record.type == RECORD_MODULE && record.module.kind == MODULE_FILE)
        record.module.path = path_base(record.module.path);
    journal_add(copy->journal, &record);
    return 0;
}

int main(int argc, char **argv)
{
    struct error err = {"usage: portable-journal FROM TO"};
    struct copy copy = {argc == 3 ? argv[2] : NULL};
    bool copied =
        copy.path &&
        journal_read(argv[1], copy_record, &copy, &(struct journal_state){0}, &err) == 0 &&
        copy.journal && journal_flush(copy.journal, &err) == 0;
    journal_close(copy.journal);
    if (!copied)
        fprintf(stderr, "%s\n", err.text);
    return !copied;
}
