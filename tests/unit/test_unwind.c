/* Unwinds real blocked threads from what /proc tells of them: two registers. */
#include "unit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/spaces.h"
#include "base/clock.h"
#include "base/file.h"
#include "blockers.h"

enum {
    STACK_BYTES = 1 << 20,
    MAX_DEPTH = 32,
};

struct thread {
    void (*block)(struct blocker *);
    struct blocker blocker;
    _Atomic pid_t tid;
};

struct unwound {
    uint64_t returns[MAX_DEPTH];
    size_t depth;
    enum unwind_result end;
};

static void *run_thread(void *argument)
{
    struct thread *thread = argument;
    thread->tid = gettid();
    thread->block(&thread->blocker);
    return NULL;
}

static bool is_blocked(const struct thread *thread, struct unwind_frame *frame)
{
    struct error ignored;
    struct buffer line = {0};
    uint64_t fields[9] = {0}; /* the call's number, its six arguments, and the two registers */
    if (file_read(path_of("/proc/self/task/%d/syscall", thread->tid).text, 0, MIB, &line,
                  &ignored) == 0) {
        char *rest = line.data;
        for (size_t i = 0; rest && i < COUNT_OF(fields); i++)
            fields[i] = strtoull(rest, &rest, 0);
    }
    buffer_free(&line);
    frame->registers[REGISTER_SP] = fields[7];
    frame->registers[REGISTER_PC] = fields[8];
    return fields[8] && fields[0] == SYS_read && (int)fields[1] == thread->blocker.fd;
}

static struct unwound unwind(struct unwind_frame frame)
{
    struct error err;
    struct path directory = scratch_directory();
    struct journal_writer *journal =
        journal_open(path_join(directory.text, "journal").text, 0, &err);
    assert_non_null(journal);
    struct modules *modules = modules_new(journal);
    struct space space = {0};
    struct buffer maps = {0};
    assert_int_equal(file_read("/proc/self/maps", 0, MIB, &maps, &err), 0);
    struct map_event map;
    for (char *rest = maps.data; maps_next(&rest, &map);) {
        map.seen_ns = now_ns();
        space_map(&space, (struct mapping){map.start, map.end, map.offset,
                                           modules_for_mapping(modules, getpid(), &map)});
    }

    struct unwound unwound = {.end = UNWIND_CALLER};
    while (unwound.end == UNWIND_CALLER) {
        uint64_t address = frame.registers[REGISTER_PC] - frame.after_call;
        const struct mapping *mapping = space_find(&space, address);
        assert_non_null(mapping);
        assert_true(unwound.depth < MAX_DEPTH);
        unwound.end =
            module_unwind(mapping->module, address - mapping->start + mapping->offset, &frame);
        if (unwound.end == UNWIND_CALLER)
            unwound.returns[unwound.depth++] = frame.registers[REGISTER_PC];
    }
    buffer_free(&maps);
    array_free(&space.mappings);
    modules_free(modules);
    journal_close(journal);
    remove_tree(directory);
    return unwound;
}

/* A sanitizer has marked parts of the thread's stack as not to be read. */
__attribute__((no_sanitize("address"))) static void copy_stack(char *to, const volatile char *from,
                                                               size_t size)
{
    while (size--)
        *to++ = *from++;
}

/* Leaves the true return addresses in `truth`. */
static struct unwound unwind_blocked(void (*block)(struct blocker *), struct blocker *truth)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct thread thread = {block, {.fd = ends[0]}};
    /* A stack of its own, so that no case sees what another has left. */
    char *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstack(&attributes, stack, STACK_BYTES), 0);
    pthread_t handle;
    assert_int_equal(pthread_create(&handle, &attributes, run_thread, &thread), 0);
    pthread_attr_destroy(&attributes);

    static char copy[STACK_COPY_BYTES];
    struct unwind_frame frame = {.stack = copy};
    for (int64_t end_ns = now_ns() + 60 * NS_PER_S; !is_blocked(&thread, &frame); usleep(1000))
        assert_true(now_ns() < end_ns);
    frame.stack_address = frame.registers[REGISTER_SP];
    size_t size = (uint64_t)stack + STACK_BYTES - frame.stack_address;
    frame.stack_size = size < sizeof copy ? size : sizeof copy;
    copy_stack(copy, (const char *)frame.stack_address, frame.stack_size);
    *truth = thread.blocker;

    close(ends[1]);
    pthread_join(handle, NULL);
    close(ends[0]);
    munmap(stack, STACK_BYTES);
    return unwind(frame);
}

static bool is_after_read(const struct blocker *truth, uint64_t return_address)
{
    return return_address - truth->before_read < 64;
}

static void assert_whole(void (*block)(struct blocker *))
{
    struct blocker truth;
    struct unwound unwound = unwind_blocked(block, &truth);
    assert_int_equal(unwound.end, UNWIND_OUTERMOST);
    size_t at = 0; /* past the frames of `read` */
    while (at < unwound.depth && unwound.returns[at] != truth.returns[truth.depth - 1])
        at++;
    assert_in_range(at, 1, MAX_DEPTH - truth.depth);
    assert_true(is_after_read(&truth, unwound.returns[at - 1]));
    for (size_t i = 0; i < truth.depth; i++)
        assert_int_equal(unwound.returns[at + i], truth.returns[truth.depth - 1 - i]);
}

/* Or whole, where a sanitizer's `read` has saved the frame pointer. */
static void assert_no_wrong_caller(void (*block)(struct blocker *))
{
    struct blocker truth;
    struct unwound unwound = unwind_blocked(block, &truth);
    if (unwound.end == UNWIND_CUT)
        assert_true(is_after_read(&truth, unwound.returns[unwound.depth - 1]));
    else
        assert_whole(block);
}

TEST(a_frame_of_fixed_size_is_found_from_its_code)
{
    assert_whole(block_plainly);
    assert_whole(block_in_a_switch);
    assert_whole(block_over_stale_locals);
}

TEST(a_frame_of_unknown_size_is_found_on_the_stack)
{
    assert_whole(block_after_alloca);
    assert_whole(block_in_recursion);
    assert_whole(block_realigned);
}

TEST(stale_frames_of_the_same_function_are_passed_over)
{
    assert_whole(block_over_stale_alloca);
}

TEST(in_doubt_the_stack_is_cut)
{
    assert_no_wrong_caller(block_beyond_the_copy);
    assert_no_wrong_caller(block_behind_a_pointer);
}

RUN_TESTS(cmocka_unit_test(a_frame_of_fixed_size_is_found_from_its_code),
          cmocka_unit_test(a_frame_of_unknown_size_is_found_on_the_stack),
          cmocka_unit_test(stale_frames_of_the_same_function_are_passed_over),
          cmocka_unit_test(in_doubt_the_stack_is_cut))
