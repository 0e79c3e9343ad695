#include "ptrace/mappings.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "process/procfs.h"

/* A file that was replaced under the same name shows only in the full listing. */
#define FRESH_NS (250 * NS_PER_MS)
enum {
    REST = 1000 /* the pause after a listing, as a multiple of its cost */
};

static bool still_hold(const struct mappings *mappings, pid_t tid, uint64_t address)
{
    size_t after = array_count_below(mappings->ranges.items, mappings->ranges.count,
                                     sizeof *mappings->ranges.items, address + 1);
    const struct code_range *range = after ? &mappings->ranges.items[after - 1] : NULL;
    if (!range || address >= range->end || now_ns() >= mappings->stale_at_ns)
        return false;
    if (!range->path_hash)
        return true;
    char path[PATH_MAX];
    ssize_t length = readlink(
        path_of("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, range->start, range->end).text,
        path, sizeof path);
    return length > 0 && hash_bytes(path, (size_t)length) == range->path_hash;
}

/* Leaves the lines of the executable mappings in `lines`. */
static void list(struct mappings *mappings, pid_t tid, struct buffer *lines)
{
    struct buffer text = {0};
    struct maps_line map;
    proc_read_all(tid, "maps", &text);
    mappings->ranges.count = 0;
    for (char *rest = text.data; proc_next_code_mapping(&rest, &map);) {
        *array_push(&mappings->ranges) = (struct code_range){
            map.start, map.end, map.inode ? hash_bytes(map.path, strlen(map.path)) : 0};
        buffer_printf(lines, "%s\n", map.line);
    }
    buffer_free(&text);
}

static bool post(const struct buffer *lines, pid_t pid, int64_t sample_ns, struct mailbox *mailbox)
{
    /* The agent sorts by time, and needs these before the sample. */
    struct note note = {NOTE_UNLOAD, NO_PAYLOAD, .pid = pid, .time_ns = sample_ns - 2};
    bool is_posted = note_post(mailbox, &note);
    note.kind = NOTE_MAPPINGS;
    note.seen_ns = now_ns();
    note.time_ns++;
    for (const char *at = lines->data, *end = at + lines->size; is_posted && at < end;) {
        struct payload *payload = payload_claim(mailbox, &note);
        if (!payload)
            return false;
        size_t left = (size_t)(end - at), room = sizeof payload->bytes;
        const char *last_newline = memrchr(at, '\n', left < room ? left : room);
        size_t size = last_newline ? (size_t)(last_newline + 1 - at) : room;
        memcpy(payload->bytes, at, size);
        payload->size = size;
        at += size;
        is_posted = note_post(mailbox, &note);
    }
    return is_posted;
}

void mappings_update(struct mappings *mappings, pid_t pid, pid_t tid, uint64_t address,
                     int64_t time_ns, struct mailbox *mailbox)
{
    if (address == mappings->checked_address && time_ns == mappings->checked_ns)
        return;
    mappings->checked_address = address;
    mappings->checked_ns = time_ns;
    if (still_hold(mappings, tid, address))
        return;
    struct buffer lines = {0};
    int64_t spent_ns = -thread_cpu_ns();
    list(mappings, tid, &lines);
    spent_ns += thread_cpu_ns();
    mappings->stale_at_ns = now_ns() + FRESH_NS + REST * spent_ns;
    uint64_t hash = hash_bytes(buffer_text(&lines), lines.size);
    /* A process that has just ended lists nothing, and its last sample needs what was posted. */
    if (lines.size && hash != mappings->text_hash) {
        bool is_posted = post(&lines, pid, time_ns, mailbox);
        mappings->text_hash = is_posted ? hash : 0;
        mappings->stale_at_ns = is_posted ? mappings->stale_at_ns : 0;
    }
    buffer_free(&lines);
}

void mappings_free(struct mappings *mappings)
{
    array_free(&mappings->ranges);
}
