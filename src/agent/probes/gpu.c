/* The collector behind --gpu: it moves what the CUDA library posts into the journal. The timeline
 * ends after so many records, and each kernel's totals go on to the end. */
#include <inttypes.h>

#include "agent/collector.h"
#include "agent/shared.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/units.h"
#include "wire/gpu.h"
#include "wire/mailbox.h"

#define IMPORT_INSTEAD "record with PyTorch's profiler, and give its traces to 'firn import'"
#define PAUSE_NS (50 * NS_PER_MS)
#define LARGE_JOB_DIVISOR 10
#define MOST_BYTES (INT64_C(1) << 50) /* of one entry; a larger number is garbage */

enum {
    MOST_TOTALS = 1 << 16, /* between two of their records */
    MOST_NAMES = 1 << 20,
};

struct kernel_total {
    struct total_key {
        int64_t pid, device, name;
    } key;
    int64_t count, duration_ns;
};

struct gpu_collector {
    struct shared shared;
    struct gpu_mailbox *mailbox;
    struct map names, totals;
    int64_t records, most_records;
    int64_t latest_ns; /* the start of the latest record in the timeline */
    bool is_cut;
    int64_t totals_due_ns, told_dropped;
    uint32_t told_obstacles;
};

static void *gpu_open(struct recording *recording)
{
    struct shared shared;
    if (recording_setting(recording, "gpu.enabled") == 0 || recording->orders->is_attached ||
        shared_create(&shared, "firn-gpu-1", sizeof(struct gpu_mailbox)) < 0)
        return NULL;
    recording_preload(recording, "libfirn-cuda.so");
    recording_offer(recording, "CUDA_INJECTION64_PATH", "libfirn-cuda.so");
    recording_share(recording, GPU_VARIABLE, shared.fd);
    struct gpu_collector *gpu = memory_new(1, sizeof *gpu);
    *gpu = (struct gpu_collector){
        shared, shared.memory, MAP_OF(struct { int64_t key; }), MAP_OF(struct kernel_total),
        .most_records = (int64_t)recording_setting(recording, "gpu.max_records") /
                        (recording->orders->flushes_rarely ? LARGE_JOB_DIVISOR : 1)};
    return gpu;
}

static void write_totals(struct gpu_collector *gpu, struct recording *recording)
{
    int64_t age_ns = now_ns() - recording->launch_ns, dropped = gpu->mailbox->dropped;
    if (dropped > gpu->told_dropped)
        ((struct kernel_total *)map_add(&gpu->totals, &(struct total_key){0}, NULL))->count =
            dropped - gpu->told_dropped;
    gpu->told_dropped = dropped;
    map_each (struct kernel_total, total, &gpu->totals)
        journal_add(
            recording->journal,
            &(struct record){.type = RECORD_KERNEL_TOTAL,
                             .kernel_total = {total->key.pid, total->key.device, total->key.name,
                                              age_ns, total->count, total->duration_ns}});
    map_clear(&gpu->totals);
    gpu->totals_due_ns = now_ns() + (age_ns > 4 * NS_PER_S ? age_ns / 4 : NS_PER_S);
}

/* Records come out of order. Once the timeline is full it still takes those that lie within it, so
 * that it has no holes. */
static bool has_room(struct gpu_collector *gpu, const struct recording *recording,
                     const struct gpu_entry *entry)
{
    if (entry->end_ns < recording->window.from_ns ||
        window_is_over(recording->window, entry->start_ns))
        return false;
    bool is_full = gpu->records >= gpu->most_records * (entry->start_ns <= gpu->latest_ns ? 2 : 1);
    gpu->is_cut |= is_full;
    gpu->records += !is_full;
    gpu->latest_ns =
        !is_full && entry->start_ns > gpu->latest_ns ? entry->start_ns : gpu->latest_ns;
    return !is_full;
}

static void write_entry(struct recording *recording, int32_t pid, const struct gpu_entry *entry,
                        const char *text)
{
    struct gpu_entry_record record = {entry->kind,  pid,           entry->name,
                                      entry->place, entry->stream, entry->correlation,
                                      .text = text};
    if (entry->kind >= GPU_ENTRY_KERNEL) {
        record.start_ns = entry->start_ns - recording->launch_ns;
        record.duration_ns = entry->end_ns - entry->start_ns;
    }
    if (entry->bytes >= 0 && entry->bytes <= MOST_BYTES)
        record.bytes = entry->bytes + 1;
    journal_add(recording->journal,
                &(struct record){.type = RECORD_GPU_ENTRY, .gpu_entry = record});
}

static void take_entry(struct gpu_collector *gpu, struct recording *recording, int32_t pid,
                       const struct gpu_entry *entry, const char *text)
{
    bool is_new = false, is_span = entry->kind >= GPU_ENTRY_KERNEL;
    if (entry->kind == GPU_ENTRY_NAME && gpu->names.count < MOST_NAMES)
        map_add(&gpu->names, &entry->name, &is_new);
    if (is_new)
        journal_add(recording->journal,
                    &(struct record){.type = RECORD_GPU_NAME, .gpu_name = {entry->name, text}});
    if (entry->kind == GPU_ENTRY_NAME || entry->kind >= GPU_ENTRY_KIND_COUNT)
        return;
    if (is_span && (entry->start_ns < recording->launch_ns || entry->end_ns < entry->start_ns ||
                    entry->end_ns > now_ns() + NS_PER_S * 60)) {
        gpu->mailbox->dropped++;
        return;
    }
    if (entry->kind == GPU_ENTRY_KERNEL) {
        struct kernel_total *total =
            map_add(&gpu->totals, &(struct total_key){pid, entry->place, entry->name}, NULL);
        total->count++;
        total->duration_ns += entry->end_ns - entry->start_ns;
    }
    if (!is_span || has_room(gpu, recording, entry))
        write_entry(recording, pid, entry, text);
}

static void take_block(struct gpu_collector *gpu, struct recording *recording,
                       const struct gpu_block *block)
{
    static char text[GPU_BLOCK_BYTES];
    uint32_t size = block->size;
    struct gpu_entry entry;
    for (uint32_t at = 0; size <= GPU_BLOCK_BYTES && at + sizeof entry <= size;
         at += gpu_entry_bytes(&entry)) {
        memcpy(&entry, block->bytes + at, sizeof entry);
        if (at + gpu_entry_bytes(&entry) > size)
            return;
        *(char *)mempcpy(text, block->bytes + at + sizeof entry, entry.text_size) = '\0';
        take_entry(gpu, recording, block->pid, &entry, text);
    }
}

static void take_blocks(struct gpu_collector *gpu, struct recording *recording, bool is_last)
{
    struct gpu_mailbox *mailbox = gpu->mailbox;
    struct error ignored; /* the agent's next flush fails too */
    for (size_t i = 0; i < GPU_BLOCKS; i++) {
        if (mailbox->states[i] != SLOT_READY && !(is_last && mailbox->states[i] == SLOT_CLAIMED))
            continue;
        take_block(gpu, recording, &mailbox->blocks[i]);
        if (!is_last)
            mailbox->states[i] = SLOT_FREE;
        if (gpu->totals.count > MOST_TOTALS)
            write_totals(gpu, recording);
        if (journal_is_full(recording->journal))
            journal_flush(recording->journal, &ignored);
    }
}

static void tell_obstacles(struct gpu_collector *gpu, struct recording *recording)
{
    static const char *const reasons[GPU_OBSTACLE_COUNT] = {
        [GPU_NO_CUPTI] = "no libcupti.so of the program's CUDA was found",
        [GPU_UNKNOWN_CUPTI] =
            "firn knows the CUPTI of CUDA 12 and 13, and the program's has the version",
        [GPU_CUPTI_REFUSES] = "CUPTI refuses to trace, with the error",
        [GPU_OWN_PROFILER] = "the program has a profiler of its own, so firn stood back",
        [GPU_STOOD_BACK] =
            "the program started a profiler of its own, so firn stood back from then on",
        [GPU_PAUSED] = "CUPTI's buffers were all in use, so tracing paused",
        [GPU_UNFINISHED] = ("a process still used CUDA as it ended, or another profiler had taken "
                            "over, so its last records are missing"),
    };
    static const char *const remedies[GPU_OBSTACLE_COUNT] = {
        [GPU_NO_CUPTI] = "put the program's libcupti.so into LD_LIBRARY_PATH",
        [GPU_UNKNOWN_CUPTI] = IMPORT_INSTEAD,
        [GPU_OWN_PROFILER] = "turn that profiler off, or give its traces to 'firn import'",
        [GPU_STOOD_BACK] = "turn that profiler off, or give its traces to 'firn import'",
        [GPU_UNFINISHED] =
            "let the program wait for its GPU before it ends, with no other profiler",
    };
    const struct gpu_mailbox *mailbox = gpu->mailbox;
    uint32_t news = mailbox->obstacles & ~gpu->told_obstacles;
    for (int obstacle = 0; obstacle < GPU_OBSTACLE_COUNT; obstacle++)
        if (news >> obstacle & 1)
            recording_degrade_with_remedy(
                recording,
                obstacle >= GPU_STOOD_BACK ? DEGRADED_GPU_TRACE_INCOMPLETE
                                           : DEGRADED_GPU_TRACE_UNAVAILABLE,
                obstacle == GPU_UNKNOWN_CUPTI || obstacle == GPU_CUPTI_REFUSES
                    ? path_of("%s %" PRIu32, reasons[obstacle], (uint32_t)mailbox->detail).text
                    : reasons[obstacle],
                remedies[obstacle]);
    gpu->told_obstacles |= news;
}

static void gpu_drain(void *state, struct recording *recording)
{
    struct gpu_collector *gpu = state;
    take_blocks(gpu, recording, false);
    if (now_ns() >= gpu->totals_due_ns)
        write_totals(gpu, recording);
    tell_obstacles(gpu, recording);
    recording_wake_at(recording, now_ns() + PAUSE_NS);
}

static void gpu_finish(void *state, struct recording *recording)
{
    struct gpu_collector *gpu = state;
    const struct gpu_mailbox *mailbox = gpu->mailbox;
    take_blocks(gpu, recording, true);
    write_totals(gpu, recording);
    tell_obstacles(gpu, recording);
    if (!mailbox->started && !mailbox->obstacles)
        recording_degrade_with_remedy(
            recording, DEGRADED_GPU_TRACE_UNAVAILABLE,
            "no process started CUDA, or another tool has CUDA_INJECTION64_PATH",
            "run without other GPU tools; for AMD's GPUs, " IMPORT_INSTEAD);
    if (mailbox->started > mailbox->finished)
        recording_degrade_with_remedy(
            recording, DEGRADED_GPU_TRACE_INCOMPLETE,
            "a process ended without its exit handlers, so the records of its last "
            "second are missing",
            "let it end with exit(), and not with _exit() or a signal");
    if (gpu->told_dropped)
        recording_degrade(recording, DEGRADED_GPU_TRACE_INCOMPLETE,
                          path_of("%s of CUPTI's records were dropped",
                                  show_count((double)gpu->told_dropped).text)
                              .text);
    if (gpu->is_cut)
        recording_degrade(recording, DEGRADED_GPU_TRACE_INCOMPLETE,
                          path_of("the timeline is full after %s records (`gpu.max_records`), and "
                                  "only the job card's kernels go on",
                                  show_count((double)gpu->most_records).text)
                              .text);
}

static void gpu_close(void *state)
{
    struct gpu_collector *gpu = state;
    shared_close(&gpu->shared);
    map_free(&gpu->names);
    map_free(&gpu->totals);
    free(gpu);
}

const struct collector gpu_collector = {
    .open = gpu_open, .drain = gpu_drain, .finish = gpu_finish, .close = gpu_close};
