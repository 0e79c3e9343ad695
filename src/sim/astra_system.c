/* ASTRA-sim's system file. */
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "sim/astra.h"

#define USUAL_ENDPOINT_NS 10
#define FREE_REDUCTION 1e6 /* GB/s */
#define REDUCING (1U << ALL_REDUCE | 1U << REDUCE_SCATTER)
#define EXPANDED (REDUCING | 1U << ALL_GATHER | 1U << ALL_TO_ALL)

struct system_file {
    struct sim_settings *settings;
    const char *path;
    struct buffer idle; /* the keys that have no effect */
};

PRINTF_LIKE(3)
static void doubt(const struct system_file *file, unsigned collectives, const char *format, ...)
{
    struct pool *strings = &file->settings->strings;
    va_list args;
    va_start(args, format);
    *array_push(&file->settings->unmodelled) = (struct unmodelled){
        pool_printf(strings, "%s: %s", file->path, pool_vprintf(strings, format, args)),
        collectives};
    va_end(args);
}

static const struct algorithm *translate(const struct system_file *file, enum collective collective,
                                         const char *given)
{
    static const char *const names[][2] = {
        {"ring oneRing", "ring"},
        {"direct* oneDirect*", "interleaved direct"},
        {"doubleBinaryTree", "double-tree"},
        {"halvingDoubling oneHalvingDoubling", "halving-doubling halving doubling"}};
    const char *name = collective_names[collective];
    if (text_matches_any(given, "direct?* oneDirect?*"))
        doubt(file, 1U << collective,
              "the window of '%s' is not modelled, so %s sends to all at once", given, name);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (const struct algorithm *algorithm = algorithms; algorithm->name; algorithm++)
            if (algorithm->collective == collective && text_matches_any(given, names[i][0]) &&
                text_matches_any(algorithm->name, names[i][1]))
                return algorithm;
    doubt(file, 1U << collective, "firn has no '%s' for %s, and keeps its default, %s", given, name,
          algorithm_of(collective, NULL)->name);
    return algorithm_of(collective, NULL);
}

static int choose_algorithms(const struct system_file *file, const char *key, const json_t *value,
                             struct error *err)
{
    struct sim_settings *settings = file->settings;
    int collective = collective_named(path_of("%.*s", (int)(strrchr(key, '-') - key), key).text),
        dimensions = settings->dimensions.count ? (int)settings->dimensions.count : 1;
    size_t count = json_is_array(value) ? json_array_size(value) : 1;
    struct choice choice = {0};
    do {
        const char *given = json_string_value(
            json_is_array(value) ? json_array_get(value, (size_t)choice.dimensions) : value);
        if (collective < 0 || !given)
            return error_set(
                err, "%s: '%s' must name a collective, and list algorithms such as [\"ring\"]",
                file->path, key);
        choice.by_dimension[choice.dimensions++] =
            translate(file, (enum collective)collective, given);
        choice.spans_the_rest = text_matches_any(given, "one*");
    } while (!choice.spans_the_rest && choice.dimensions < dimensions &&
             (size_t)choice.dimensions < count);
    if (!choice.spans_the_rest && count < (size_t)dimensions)
        *array_push(&settings->notices) = pool_printf(
            &settings->strings,
            "%s: '%s' has %zu entries for %d dimensions; the last serves for the others, which "
            "ASTRA-sim would leave out of the collective",
            file->path, key, count, dimensions);
    if (!choice.spans_the_rest && count > (size_t)dimensions)
        doubt(file, 1U << collective,
              "'%s' has %zu entries, but the network only %d dimension%s; the others are ignored",
              key, count, dimensions, dimensions == 1 ? "" : "s");
    choice.algorithm = choice.by_dimension[0];
    if (sim_settings_set(settings, path_of("%sAlgorithm", collective_names[collective]).text,
                         choice.algorithm->name, file->path, err) < 0)
        return -1;
    settings->choices[collective] = choice;
    return 0;
}

/* ASTRA-sim's files give numbers as strings and as booleans too. */
static double number_of(const json_t *value)
{
    const char *word = json_string_value(value);
    return word ? strtod(word, NULL) : json_number_value(value) + json_is_true(value);
}

/* Whether a key that firn does not model could change the time of collectives in ASTRA-sim. An
 * unknown one could. */
static bool could_change_time(const char *key, const json_t *value)
{
    static const struct {
        const char *key;
        double most_harmless;
    } limits[] = {
        {"endpoint-delay", USUAL_ENDPOINT_NS},
        {"preferred-dataset-splits", 1},
        {"model-shared-bus", 0},
        {"injection-scale", 1},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (text_equal(key, limits[i].key))
            return number_of(value) > limits[i].most_harmless;
    const char *word = json_string_value(value);
    if (text_matches_any(key, "*scheduling*"))
        return !word || !text_matches_any(word, "FIFO LIFO ascending");
    return !text_matches_any(key, "active-chunks-per-dimension collective-optimization "
                                  "local-reduction-delay L o g G boost-mode trace-enabled "
                                  "track-local-mem local-mem-trace-filename");
}

static int apply_key(struct system_file *file, const char *key, const json_t *value,
                     struct error *err)
{
    static const struct {
        const char *key, *setting, *unit;
        bool needs_dimensions;
    } direct[] = {{"roofline-enabled", "RooflineEnabled", ""},
                  {"replay-only", "ReplayOnly", ""},
                  {"peak-perf", "PeakTflops", ""},
                  {"local-mem-bw", "MemoryBandwidth", "GB/s"},
                  {"preferred-dataset-splits", "DatasetSplits", "", true},
                  {"active-chunks-per-dimension", "ActiveChunksPerDimension", "", true},
                  {"collective-optimization", "CollectiveOptimization", "", true}};
    if (text_matches_any(
            key, "*-implementation-custom *-implementation-chakra per-node-custom-implementation"))
        return error_set(err,
                         "%s: firn does not take algorithms as traces; remove '%s', or simulate "
                         "those traces themselves",
                         file->path, key);
    if (text_ends_with(key, "-implementation"))
        return choose_algorithms(file, key, value, err);
    if (text_equal(key, "local-mem-bw") && number_of(value) < FREE_REDUCTION)
        doubt(file, REDUCING, "reducing is free in firn, whatever local-mem-bw is");
    for (size_t i = 0; i < COUNT_OF(direct); i++) {
        if (!text_equal(key, direct[i].key) ||
            (direct[i].needs_dimensions && file->settings->dimensions.count < 2))
            continue;
        if (json_is_array(value) || json_is_object(value))
            return error_set(err, "%s: '%s' takes one value, and no list", file->path, key);
        const char *word = json_string_value(value);
        struct path text =
            word ? path_of("%s%s", strcasecmp(word, "localBWAware") == 0 ? "local-bw-aware" : word,
                           direct[i].unit)
                 : path_of("%.15g%s", number_of(value), direct[i].unit);
        return sim_settings_set(file->settings, direct[i].setting, text.text, file->path, err);
    }
    if (could_change_time(key, value))
        doubt(file, EXPANDED, "'%s' is not modelled, and could change the time", key);
    else
        buffer_add_item(&file->idle, "%s", key);
    return 0;
}

int astra_load_system(struct sim_settings *settings, const char *path, struct error *err)
{
    struct system_file file = {settings, path};
    json_t *json = astra_load_object(path, err), *value;
    const char *key;
    int result = json ? 0 : -1;
    if (json && settings->dimensions.count > 1) /* ASTRA-sim's default */
        result = sim_settings_set(settings, "CollectiveOptimization", "baseline", path, err);
    json_object_foreach (json, key, value)
        if (result == 0)
            result = apply_key(&file, key, value, err);
    if (file.idle.size)
        *array_push(&settings->notices) = pool_printf(
            &settings->strings, "%s: these keys have no effect in firn: %s", path, file.idle.data);
    buffer_free(&file.idle);
    json_decref(json);
    return result;
}
