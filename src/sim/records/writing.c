#include "sim/records/writing.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"

#define RECORD_FILE_BYTES (256 * KIB)
#define MOST_TICKS 10000000

struct record_file record_file_open(const struct records *records, const char *record,
                                    const char *suffix, const char *heading)
{
    struct record_file file = {
        memory_strdup(path_of("%s/%s-%s-%d.%s", records->directory.text, records->name.text, record,
                              records->simulation->shards->index, suffix)
                          .text)};
    buffer_printf(&file.text, "%s\n", heading);
    return file;
}

void record_file_flush(struct records *records, struct record_file *file)
{
    if (file->text.size && !records_have_failed(records)) {
        int fd = open(file->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        if (fd < 0 || (file_write_all(fd, file->text.data, file->text.size) | close(fd)) < 0)
            error_errno(&records->failure, "cannot write '%s' (--no-records does without it)",
                        file->path);
    }
    buffer_truncate(&file->text, 0);
}

void record_file_settle(struct records *records, struct record_file *file)
{
    if (file->text.size >= RECORD_FILE_BYTES)
        record_file_flush(records, file);
}

void record_file_close(struct records *records, struct record_file *file)
{
    record_file_flush(records, file);
    if (file->path && records_have_failed(records)) /* it could pass for complete */
        unlink(file->path);
    free(file->path);
    buffer_free(&file->text);
    *file = (struct record_file){0};
}

bool ticker_ticks(struct records *records, struct ticker *ticker, int64_t time_ps)
{
    if (!ticker->interval_ps || time_ps - ticker->last_ps < ticker->interval_ps ||
        records_have_failed(records))
        return false;
    if (time_ps / ticker->interval_ps > MOST_TICKS)
        error_set(&records->failure,
                  "the run lasts over %d times its %s; raise that, or pass --no-records",
                  MOST_TICKS, ticker->setting);
    ticker->last_ps += ticker->interval_ps;
    return true;
}

const char *records_prefix(const struct records *records)
{
    return path_base(records->simulation->traces.prefix.text);
}
