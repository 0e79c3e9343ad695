#include "analysis/python/time.h"

#include "analysis/profile/sums.h"

const char *const process_role_names[] = {
    [PROCESS_MAIN] = "main", [PROCESS_WORKER] = "worker", [PROCESS_LOADER] = "DataLoader worker"};

static const struct python_share part_names[PYTHON_PARTS] = {
    [PYTHON_INTERPRETER] = {"interpreter", "interpreter"},
    [PYTHON_NATIVE] = {"native", "native libraries"},
    [PYTHON_GIL] = {"gil", "waiting for the GIL"},
    [PYTHON_GARBAGE] = {"gc", "garbage collection"},
    [PYTHON_IMPORTS] = {"imports", "imports"},
};

/* A library's CPU time in one process and bucket. */
struct library_use {
    int64_t key[3];
    double called, pooled; /* under Python's lines, and in its own threads */
};

struct builder {
    const struct states *states;
    struct map lines, processes;
    struct map process_lines; /* CPU seconds by process and location */
    struct map libraries;
    double seconds[PYTHON_PARTS];
};

static bool has_python(const struct pivot *pivot)
{
    array_each (module, &pivot->modules)
        if (text_equal(module->kind, KIND_PYTHON))
            return true;
    return false;
}

static void find_processes(struct builder *builder, const state_sample_list *samples)
{
    array_each (sample, samples) {
        struct python_context context = context_of(builder->states, sample).python;
        const struct track_row *track = track_of(builder->states->pivot, sample->track);
        if (!context.part)
            continue;
        struct python_process *process =
            map_add(&builder->processes, (int64_t[]){track->rank, track->pid}, NULL);
        process->role = context.role > process->role ? context.role : process->role;
    }
}

static void charge_line(struct builder *builder, int64_t location, enum python_part part,
                        double seconds)
{
    if (location == NO_ROW)
        return;
    struct python_line *line = map_add(&builder->lines, &location, NULL);
    line->seconds += seconds;
    line->parts[part] += seconds;
}

static void add_time(struct builder *builder, int64_t location, enum python_part part,
                     double seconds)
{
    builder->seconds[part] += seconds;
    charge_line(builder, location, part, seconds);
}

/* Without Python frames, it is the interpreter as it starts or ends, or a library's own thread. */
static enum python_part part_without_frames(const struct pivot *pivot,
                                            const struct state_sample *sample)
{
    int64_t location = sample->location;
    for (int64_t frame = sample->frame;
         frame != NO_ROW && is_system(pivot, function_at(pivot, location));
         frame = pivot->frames.items[frame].parent)
        location = pivot->frames.items[frame].location;
    return text_equal(module_of(pivot, function_at(pivot, location))->package, PACKAGE_INTERPRETER)
               ? PYTHON_INTERPRETER
               : PYTHON_NATIVE;
}

static struct library_use *use_of(struct builder *builder, const struct state_sample *sample)
{
    const struct pivot *pivot = builder->states->pivot;
    int64_t key[] = {track_of(pivot, sample->track)->pid, sample->bucket,
                     module_of(pivot, function_at(pivot, sample->location))->id};
    return map_add(&builder->libraries, key, NULL);
}

/* A pool's threads, as those of a BLAS, have no Python frames. They work for the lines that are in
 * the same library at the time. */
static void charge_pools(struct builder *builder)
{
    const struct states *states = builder->states;
    array_each (sample, &states->on_cpu) {
        struct python_context context = context_of(states, sample).python;
        if (is_system(states->pivot, function_at(states->pivot, sample->location)))
            continue;
        if (context.part == PYTHON_NATIVE)
            use_of(builder, sample)->called += sample->amount;
        else if (!context.part && part_without_frames(states->pivot, sample) == PYTHON_NATIVE)
            use_of(builder, sample)->pooled += sample->amount;
    }
    array_each (sample, &states->on_cpu) {
        struct python_context context = context_of(states, sample).python;
        const struct library_use *use =
            context.part == PYTHON_NATIVE ? use_of(builder, sample) : NULL;
        if (use && use->called > 0)
            charge_line(builder, context.line, PYTHON_NATIVE,
                        use->pooled * sample->amount / use->called);
    }
}

static void add_cpu_time(struct builder *builder, const struct state_sample *sample)
{
    const struct pivot *pivot = builder->states->pivot;
    const struct track_row *track = track_of(pivot, sample->track);
    struct python_process *process =
        map_find(&builder->processes, (int64_t[]){track->rank, track->pid});
    struct python_context context = context_of(builder->states, sample).python;
    if (!process)
        return;
    process->cpu_seconds += sample->amount;
    add_time(builder, context.line,
             context.part ? context.part : part_without_frames(pivot, sample), sample->amount);
    if (context.line == NO_ROW)
        return;
    double seconds = *sum_for(&builder->process_lines, track->rank, track->pid, context.line) +=
        sample->amount;
    if (seconds > process->busiest_seconds) {
        process->busiest = place_of_location(pivot, context.line);
        process->busiest_seconds = seconds;
    }
}

static int by_falling_time(const void *a_pointer, const void *b_pointer)
{
    const struct python_line *a = a_pointer, *b = b_pointer;
    return a->seconds != b->seconds ? COMPARE(b->seconds, a->seconds) : COMPARE(a->key, b->key);
}

static int by_rank_and_role(const void *a_pointer, const void *b_pointer)
{
    const struct python_process *a = a_pointer, *b = b_pointer;
    return a->key[0] != b->key[0] ? COMPARE(a->key[0], b->key[0])
           : a->role != b->role   ? COMPARE(a->role, b->role)
                                  : COMPARE(a->key[1], b->key[1]);
}

static void list_lines(struct python_time *time, const struct builder *builder)
{
    const struct pivot *pivot = builder->states->pivot;
    struct known_text {
        int64_t key[2];
        const char *text;
    };
    struct map texts = MAP_OF(struct known_text);
    array_each (row, &pivot->extracts)
        ((struct known_text *)map_add(&texts, (int64_t[]){row->function, row->line}, NULL))->text =
            row->text + strspn(row->text, " \t");
    map_each (struct python_line, line, &builder->lines) {
        line->function = function_at(pivot, line->key);
        line->place = place_of_location(pivot, line->key);
        const struct known_text *known =
            map_find(&texts, (int64_t[]){line->function, line->place.line});
        line->text = known ? known->text : NULL;
        *array_push(&time->lines) = *line;
    }
    array_sort(&time->lines, by_falling_time);
    map_free(&texts);
}

static void share_out(struct python_time *time, const struct builder *builder,
                      const struct accounting *accounting)
{
    for (int part = 0; part < PYTHON_PARTS; part++)
        time->seconds += builder->seconds[part];
    for (int part = PYTHON_INTERPRETER; part < PYTHON_PARTS; part++) {
        struct python_share *share = &time->parts[part];
        *share = part_names[part];
        share->seconds = part == PYTHON_GIL && !builder->states->are_known
                             ? quantity_unavailable("seconds", UNIT_SECONDS, NO_STATES_REASON)
                             : sampled_seconds(accounting, "seconds", builder->seconds[part]);
        share->share = quantity_ratio("share", UNIT_RATIO, share->seconds,
                                      sampled_seconds(accounting, "whole_seconds", time->seconds));
    }
}

/* A package's helper, such as the feeder of a DataLoader's queue, waits beside the work. */
static bool is_work_held_by_gil(const struct states *states, const struct threads *threads,
                                const struct state_sample *sample)
{
    return state_is_on(sample->state, OBJECT_GIL) &&
           (context_of(states, sample).python.has_users_line ||
            thread_is_in_front(threads, track_of(states->pivot, sample->track)));
}

struct python_time python_time_of(const struct profile *profile,
                                  const struct accounting *accounting, const struct states *states,
                                  const struct threads *threads)
{
    struct python_time time = {0};
    if (!has_python(&profile->run->pivot))
        return time;
    struct states on_cpu = states->are_known ? (struct states){0} : states_on_cpu_of(profile);
    states = states->are_known ? states : &on_cpu;
    struct builder builder = {states, MAP_OF(struct python_line), MAP_OF(struct python_process),
                              MAP_OF(struct keyed_sum), MAP_OF(struct library_use)};
    find_processes(&builder, &states->on_cpu);
    find_processes(&builder, &states->of_kind[STATE_BLOCKED]);
    array_each (sample, &states->on_cpu)
        add_cpu_time(&builder, sample);
    charge_pools(&builder);
    array_each (sample, &states->of_kind[STATE_BLOCKED])
        if (is_work_held_by_gil(states, threads, sample))
            add_time(&builder, context_of(states, sample).python.line, PYTHON_GIL, sample->amount);
    share_out(&time, &builder, accounting);
    list_lines(&time, &builder);
    map_each (struct python_process, process, &builder.processes)
        *array_push(&time.processes) = *process;
    array_sort(&time.processes, by_rank_and_role);
    map_free(&builder.lines);
    map_free(&builder.processes);
    map_free(&builder.process_lines);
    map_free(&builder.libraries);
    states_free(&on_cpu);
    return time;
}

void python_time_free(struct python_time *time)
{
    array_free(&time->lines);
    array_free(&time->processes);
}
