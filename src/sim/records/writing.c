#include "sim/records/writing.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define SHEET_BYTES (256 * KIB)
#define MOST_TICKS 10000000

struct sheet sheet_open(const struct records *records, const char *record, const char *suffix,
                        const char *heading)
{
    struct sheet sheet = {
        memory_strdup(path_of("%s/%s-%s-%d.%s", records->directory.text, records->name.text, record,
                              records->simulation->shards->index, suffix)
                          .text)};
    buffer_printf(&sheet.text, "%s\n", heading);
    return sheet;
}

void sheet_flush(struct records *records, struct sheet *sheet)
{
    if (sheet->text.size && !records_have_failed(records)) {
        int fd = open(sheet->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        if (fd < 0 || (file_write_all(fd, sheet->text.data, sheet->text.size) | close(fd)) < 0)
            error_errno(&records->failure, "cannot write '%s' (--no-records does without it)",
                        sheet->path);
    }
    buffer_truncate(&sheet->text, 0);
}

void sheet_settle(struct records *records, struct sheet *sheet)
{
    if (sheet->text.size >= SHEET_BYTES)
        sheet_flush(records, sheet);
}

void sheet_close(struct records *records, struct sheet *sheet)
{
    sheet_flush(records, sheet);
    if (sheet->path && records_have_failed(records)) /* a cut one would pass for whole */
        unlink(sheet->path);
    free(sheet->path);
    buffer_free(&sheet->text);
    *sheet = (struct sheet){0};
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
