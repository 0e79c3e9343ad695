#include "view/json/python.h"

#include "view/json/waits.h"

enum {
    MOST_LINES = 200,
    MOST_PROCESSES = 1000,
    MOST_BATCH_WORK = 10,
};

static void put_split(json_t *split, const struct python_time *time)
{
    for (int part = PYTHON_INTERPRETER; part < PYTHON_PARTS; part++) {
        json_t *json = json_push_object(split);
        json_put_text(json, "key", time->parts[part].key);
        json_put_text(json, "label", time->parts[part].label);
        quantity_put(json, "seconds", time->parts[part].seconds);
        quantity_put(json, "share", time->parts[part].share);
    }
}

static void put_lines(json_t *lines, const struct analysis *analysis)
{
    const struct python_time *time = &analysis->python;
    for (size_t i = 0; i < time->lines.count && i < MOST_LINES; i++) {
        const struct python_line *line = &time->lines.items[i];
        struct quantity seconds = sampled_seconds(&analysis->accounting, "seconds", line->seconds);
        json_t *json = json_push_object(lines);
        place_json_put(json, line->place);
        json_put_text(json, "text", line->text);
        quantity_put(json, "seconds", seconds);
        quantity_put(
            json, "share",
            quantity_ratio("share", UNIT_RATIO, seconds,
                           sampled_seconds(&analysis->accounting, "whole_seconds", time->seconds)));
        json_t *parts = json_put_object(json, "parts");
        for (int part = PYTHON_INTERPRETER; part < PYTHON_PARTS; part++)
            json_put_number(parts, time->parts[part].key, line->parts[part]);
    }
}

static void put_processes(json_t *processes, const struct analysis *analysis)
{
    for (size_t i = 0; i < analysis->python.processes.count && i < MOST_PROCESSES; i++) {
        const struct python_process *process = &analysis->python.processes.items[i];
        json_t *json = json_push_object(processes);
        json_put_int(json, "rank", process->key[0]);
        json_put_int(json, "pid", process->key[1]);
        json_put_text(json, "role", process_role_names[process->role]);
        quantity_put(json, "cpu_seconds",
                     sampled_seconds(&analysis->accounting, "cpu_seconds", process->cpu_seconds));
        place_json_put(json, process->busiest);
    }
}

static json_t *input_json(const struct analysis *analysis)
{
    const struct input_stall *stall = &analysis->input;
    if (!stall->by_rank)
        return json_null();
    json_t *json = json_object();
    double longest = 0;
    for (size_t rank = 0; rank < analysis->ranks.count; rank++)
        longest = stall->by_rank[rank] > longest ? stall->by_rank[rank] : longest;
    quantity_put(json, "stall_seconds",
                 sampled_seconds(&analysis->accounting, "stall_seconds", longest));
    place_json_put(json, stall->place);
    json_put_int(json, "workers", stall->workers);
    json_t *list = json_put_array(json, "work");
    for (size_t i = 0; i < stall->work.count && i < MOST_BATCH_WORK; i++) {
        const struct batch_work *work = &stall->work.items[i];
        json_t *item = json_push_object(list);
        place_json_put(item, work->place);
        json_put_text(item, "kind",
                      work->wait == WAIT_KIND_COUNT ? analysis->python.parts[work->part].key
                                                    : wait_kind_names[work->wait]);
        quantity_put(item, "seconds",
                     sampled_seconds(&analysis->accounting, "seconds", work->seconds));
    }
    return json;
}

json_t *python_json(const struct analysis *analysis)
{
    if (!analysis->python.processes.count)
        return json_null();
    json_t *json = json_object();
    put_split(json_put_array(json, "split"), &analysis->python);
    put_lines(json_put_array(json, "lines"), analysis);
    put_processes(json_put_array(json, "processes"), analysis);
    json_put(json, "input", input_json(analysis));
    return json;
}
