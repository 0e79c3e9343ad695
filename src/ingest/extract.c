/* Chooses the source lines that a run keeps for each hotspot: its body, the bodies of its hot
 * inline frames, and a few lines around. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ingest/draft.h"

#define HOT_INLINE_SHARE 0.03
enum {
    CONTEXT_LINES = 2,
    MAX_TAIL_LINES = 40,  /* from the last sampled line to the end of the body */
    MAX_BODY_LINES = 200, /* of a longer one, only the surroundings of its samples */
    MAX_LINE_BYTES = 300,
};

/* A function, inlined or not, as it appears in one hotspot and one file. */
struct body {
    struct body_key {
        int64_t function;
        const char *path, *name;
    } key;
    const char *md5;
    int declared_line; /* 0 if it is declared in another file */
    int64_t samples;
    ARRAY(int) lines;
};

struct extraction {
    struct draft *draft;
    struct pivot *pivot;
    struct map bodies;
    int64_t *function_samples;
};

static void gather_bodies(struct extraction *extraction)
{
    const struct map *locations = &extraction->draft->locations;
    map_each (struct draft_location, location, locations) {
        int64_t function =
            extraction->pivot->locations.items[map_index(locations, location)].function;
        int64_t samples = location->charged_stacks > location->samples ? location->charged_stacks
                                                                       : location->samples;
        extraction->function_samples[function] += samples;
        array_each (scope, &location->place.scopes) {
            if (!samples || !scope->file.path || scope->line <= 0)
                continue;
            struct body_key key = {function, scope->file.path, scope->name};
            struct body *body = map_add(&extraction->bodies, &key, NULL);
            body->md5 = scope->file.md5;
            body->declared_line = scope->declared_in.path == key.path ? scope->declared_line : 0;
            body->samples += samples;
            *array_push(&body->lines) = scope->line;
        }
    }
}

static bool is_hot(const struct extraction *extraction, const struct body *body)
{
    double total = (double)extraction->function_samples[body->key.function];
    return total >= function_floor(extraction->pivot, body->key.function,
                                   extraction->draft->run->manifest.thresholds.floor_samples) &&
           (double)body->samples >= total * HOT_INLINE_SHARE;
}

static size_t indentation(const char *line)
{
    return strspn(line, " \t");
}

/* DWARF does not tell where a body ends. In any language it is about where the indentation returns
 * to that of the declaration. */
static int64_t body_end(const struct source_text *text, int64_t first, int64_t last_sampled)
{
    int64_t count = (int64_t)text->lines.count, line = last_sampled;
    for (; line < count && line < last_sampled + MAX_TAIL_LINES; line++) {
        const char *content = text->lines.items[line - 1];
        size_t depth = indentation(content);
        if (line > first && content[depth] && !strchr("#{", content[depth]) &&
            depth <= indentation(text->lines.items[first - 1]))
            break;
    }
    return line;
}

static void keep_around(bool *kept, const struct source_text *text, int64_t first, int64_t last)
{
    for (int64_t line = first - CONTEXT_LINES; line <= last + CONTEXT_LINES; line++)
        if (line >= 1 && line <= (int64_t)text->lines.count)
            kept[line - 1] = true;
}

static void keep_body(bool *kept, const struct source_text *text, const struct body *body)
{
    int64_t first = body->declared_line, last = first;
    /* The top level of a Python file is where people put their keys. */
    if (text_equal(body->key.name, "<module>")) {
        array_each (line, &body->lines)
            if (*line <= (int64_t)text->lines.count)
                kept[*line - 1] = true;
        return;
    }
    array_each (line, &body->lines) {
        keep_around(kept, text, *line, *line);
        last = *line > last ? *line : last;
    }
    if (first <= 0 || last > (int64_t)text->lines.count)
        return;
    last = body_end(text, first, last);
    keep_around(kept, text, first, last - first < MAX_BODY_LINES ? last : first);
}

/* The bodies share a hotspot and a file. */
static void extract_file(struct extraction *extraction, struct sources *sources,
                         const struct body *bodies, size_t count)
{
    struct pool *strings = &extraction->draft->run->strings;
    struct body_key key = bodies->key;
    int64_t module_id = extraction->pivot->functions.items[key.function].module;
    const struct draft_module *module = &extraction->draft->modules.items[module_id];
    bool is_python = module->record.kind == MODULE_PYTHON;
    if (is_python && key.path[0] == '<') { /* such as <string> */
        *array_push(&extraction->pivot->extract_notes) = (struct extract_note_row){
            key.function, key.path, "Python has compiled this code from no file"};
        return;
    }
    bool users_own = !extraction->pivot->modules.items[module_id].package &&
                     !text_matches_any(module->record.path, "/usr/lib* /usr/bin/* /lib* /bin/*");
    const struct source_text *text = sources_read(
        sources, (struct source_file){key.path, bodies->md5}, module->binary_mtime_ns, users_own);
    if (text->note)
        *array_push(&extraction->pivot->extract_notes) =
            (struct extract_note_row){key.function, key.path, pool_add(strings, text->note)};

    bool *kept = memory_new(text->lines.count, sizeof *kept);
    for (size_t i = 0; i < count; i++)
        keep_body(kept, text, &bodies[i]);
    for (size_t i = 0; i < text->lines.count; i++)
        if (kept[i])
            *array_push(&extraction->pivot->extracts) =
                (struct extract_row){key.function, key.path, (int64_t)i + 1,
                                     pool_add_bytes(strings, text->lines.items[i], MAX_LINE_BYTES)};
    free(kept);
}

static int by_function_and_file(const void *a_pointer, const void *b_pointer)
{
    const struct body_key *a = a_pointer, *b = b_pointer;
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : strcmp(a->path, b->path);
}

void draft_extract_sources(struct draft *draft)
{
    struct extraction extraction = {
        .draft = draft,
        .pivot = &draft->run->pivot,
        .bodies = MAP_OF(struct body),
        .function_samples = memory_new(draft->run->pivot.functions.count, sizeof(int64_t)),
    };
    gather_bodies(&extraction);
    ARRAY(struct body) hot = {0};
    map_each (struct body, body, &extraction.bodies)
        if (is_hot(&extraction, body))
            *array_push(&hot) = *body;
    array_sort(&hot, by_function_and_file);

    struct sources *sources = sources_open(draft->options->sources);
    for (size_t first = 0, end = 0; first < hot.count; first = end) {
        while (end < hot.count && by_function_and_file(&hot.items[first], &hot.items[end]) == 0)
            end++;
        extract_file(&extraction, sources, hot.items + first, end - first);
    }
    sources_close(sources);
    array_free(&hot);
    map_each (struct body, body, &extraction.bodies)
        array_free(&body->lines);
    map_free(&extraction.bodies);
    free(extraction.function_samples);
}
