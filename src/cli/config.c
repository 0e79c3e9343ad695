#include "cli/config.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/message.h"
#include "format/toml.h"
#include "job/mpi_adapter.h"
#include "run/tables/ranks.h"

#define MAX_CONFIG_BYTES MIB
#define SOURCE_MAP "source_map"
#define PROJECT_VARIABLES "HOME USER SCRATCH WORK TMPDIR"

static const struct key {
    const char *name;
    enum toml_type type;
    size_t offset;
    double least, most;  /* of a number */
    const char *choices; /* of a text; NULL for any */
    bool is_path;        /* in a project file, relative to that file */
    bool is_users_own;   /* a project file comes with a clone, and may not set it */
    bool is_time;        /* in seconds, or with a unit */
    bool is_url;
} keys[] = {
#define AT(member) offsetof(struct settings, member)
    {"name", TOML_TEXT, AT(name)},
    {"runs_dir", TOML_TEXT, AT(runs_dir), .is_path = true},
    {"source", TOML_BOOLEAN, AT(keeps_source)},
    {"calibrate", TOML_BOOLEAN, AT(calibrates)},
    {"strict", TOML_BOOLEAN, AT(strict)},
    {"quiet", TOML_BOOLEAN, AT(quiet)},
    {"sampling.sampler", TOML_TEXT, AT(sampler), .choices = "auto perf timer"},
    {"sampling.frequency", TOML_NUMBER, AT(frequency_hz), 1, 20000},
    {"sampling.thin_after", TOML_NUMBER, AT(thin_after_seconds), 0.01, 1e9},
    {"sampling.delay", TOML_NUMBER, AT(delay_seconds), 0, 1e7, .is_time = true},
    {"sampling.duration", TOML_NUMBER, AT(duration_seconds), 0.001, 1e7, .is_time = true},
    {"sampling.registers", TOML_BOOLEAN, AT(samples_registers)},
    {"sampling.waits", TOML_BOOLEAN, AT(samples_waits)},
    {"count_flops", TOML_BOOLEAN, AT(counts_flops)},
    {"sampling.rank_threshold", TOML_NUMBER, AT(rank_threshold), 1, 1e9},
    {"sampling.most_events", TOML_NUMBER, AT(most_events), 1, 1e9},
    {"phases.nvtx", TOML_BOOLEAN, AT(reads_nvtx)},
    {"counters.mpi", TOML_BOOLEAN, AT(counts_mpi)},
    {"follow_launches", TOML_BOOLEAN, AT(follows_launches)},
    {"trace", TOML_BOOLEAN, AT(traces)},
    {"gpu.enabled", TOML_BOOLEAN, AT(traces_gpu)},
    {"gpu.max_records", TOML_NUMBER, AT(most_gpu_records), 100, 1e7},
    {"counters.events", TOML_TEXT, AT(events)},
    {"counters.interval", TOML_NUMBER, AT(interval_seconds), 0.01, 86400, .is_time = true},
    {"sensors.enabled", TOML_BOOLEAN, AT(reads_sensors)},
    {"sensors.push_url", TOML_TEXT, AT(push_url), .is_users_own = true, .is_url = true},
    {"sensors.ca_file", TOML_TEXT, AT(ca_file), .is_path = true, .is_users_own = true},
    {"sensors.push_buffer_mib", TOML_NUMBER, AT(push_buffer_mib), 0.001, 4096},
    {"monitor.interval", TOML_NUMBER, AT(monitor_seconds), 0.1, 3600},
    {"thresholds.floor_samples", TOML_NUMBER, AT(thresholds.floor_samples), 1, 1e9},
    {"thresholds.coverage", TOML_NUMBER, AT(thresholds.coverage), 0, 1},
    {"thresholds.lost", TOML_NUMBER, AT(thresholds.lost), 0, 1},
    {"thresholds.imbalance", TOML_NUMBER, AT(thresholds.imbalance), 1, 1e9},
    {"thresholds.latency", TOML_NUMBER, AT(thresholds.latency), 0, 1},
    {"tools.git", TOML_TEXT, AT(git), .is_users_own = true},
    {"tools.mpicc", TOML_TEXT, AT(mpicc), .is_users_own = true},
#undef AT
};

struct layer {
    struct settings *settings;
    const char *path;
    bool is_project;
};

static const struct key *find_key(const char *name)
{
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++)
        if (text_equal(key->name, name))
            return key;
    return NULL;
}

/* The first rows of `effective` are the keys, in order. */
static void record(struct settings *settings, const struct key *key, const char *origin)
{
    const void *member = (const char *)settings + key->offset;
    struct recorded_setting *row = &settings->effective.items[key - keys];
    *row =
        (struct recorded_setting){.key = key->name, .origin = pool_add(&settings->strings, origin)};
    if (key->type == TOML_NUMBER)
        row->value = pool_printf(&settings->strings, "%.12g", *(const double *)member);
    else if (key->type == TOML_BOOLEAN)
        row->value = *(const bool *)member ? "true" : "false";
    else
        row->value = *(const char *const *)member;
}

static int assign(struct settings *settings, const struct key *key, const char *value,
                  const char *origin, struct error *err)
{
    void *member = (char *)settings + key->offset;
    if (key->type == TOML_NUMBER) {
        char *end;
        double number = strtod(value, &end);
        bool is_number = end != value && (!*end || (key->is_time && parse_seconds(value, &number)));
        if (!is_number || !(number >= key->least && number <= key->most))
            return error_set(err, "'%s' is not a number from %.10g to %.10g", value, key->least,
                             key->most);
        *(double *)member = number;
        settings->frequency_is_requested |= member == &settings->frequency_hz;
    } else if (key->type == TOML_BOOLEAN) {
        if (!text_matches_any(value, "true false"))
            return error_set(err, "'%s' is neither true nor false", value);
        *(bool *)member = text_equal(value, "true");
    } else {
        if (key->choices && !text_matches_any(value, key->choices))
            return error_set(err, "'%s' is not one of: %s", value, key->choices);
        if (!*value)
            return error_set(err, "it must not be empty");
        if (key->is_url && strpbrk(value, "@?"))
            return error_set(err, "a run records this URL, so it may hold no password and no "
                                  "query; set FIRN_TSDB_AUTH=USER:PASSWORD or FIRN_TSDB_TOKEN");
        *(const char **)member = pool_add(&settings->strings, value);
    }
    record(settings, key, origin);
    return 0;
}

int config_set(struct settings *settings, const char *key, const char *value, const char *flag,
               struct error *err)
{
    return assign(settings, find_key(key), value, flag, err) < 0 ? error_wrap(err, "%s", flag) : 0;
}

static void add_rule(struct settings *settings, const char *from, const char *to,
                     const char *origin)
{
    struct pool *strings = &settings->strings;
    struct path_rule rule = {pool_add(strings, from), pool_add(strings, to)};
    *array_push(&settings->source_map) = rule;
    *array_push(&settings->effective) = (struct recorded_setting){
        pool_printf(strings, SOURCE_MAP ".\"%s\"", from), rule.to, pool_add(strings, origin)};
}

int config_map_source(struct settings *settings, const char *rule, struct error *err)
{
    const char *equals = strchr(rule, '=');
    if (!equals || equals == rule || !equals[1])
        return error_set(err, "--source-map: '%s' is not OLD=NEW, as in /build/app=$HOME/app",
                         rule);
    struct path here = {""};
    const char *directory = getcwd(here.text, sizeof here.text);
    add_rule(settings, path_of("%.*s", (int)(equals - rule), rule).text,
             path_join(directory ? directory : "", equals + 1).text, "--source-map");
    return 0;
}

/* Replaces a leading ~, and each $NAME or ${NAME}. */
static int expand_variables(const char *text, bool is_project, struct buffer *out,
                            struct error *err)
{
    static const char name_letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    for (const char *at = text; *at;) {
        bool is_home = at == text && at[0] == '~' && strchr("/", at[1]),
             braced = text_starts_with(at, "${");
        size_t length = *at == '$' ? strspn(at + 1 + braced, name_letters) : 0;
        if (!is_home && !length) {
            buffer_add(out, at++, 1);
            continue;
        }
        struct path name =
            is_home ? path_of("HOME") : path_of("%.*s", (int)length, at + 1 + braced);
        at += 1 + braced + length;
        if (braced && *at++ != '}')
            return error_set(err, "write the variable as ${%s}, with no default", name.text);
        /* Settings are recorded in the run, so a clone's file must not draw secrets into them. */
        if (is_project && !text_matches_any(name.text, PROJECT_VARIABLES))
            return error_set(err,
                             "a project file may use only these variables: " PROJECT_VARIABLES);
        const char *value = getenv(name.text);
        if (!value || !*value)
            return error_set(err, "the variable %s is not set", name.text);
        buffer_add_text(out, value);
    }
    return 0;
}

/* A relative path in a site or user file is meant for every working directory. */
static int path_in_layer(const struct layer *layer, const char *text, struct path *path,
                         struct error *err)
{
    struct buffer expanded = {0};
    int result = expand_variables(text, layer->is_project, &expanded, err);
    bool beside_file = layer->is_project && *text && strchr(layer->path, '/');
    *path = path_join(beside_file ? path_parent(layer->path).text : "", buffer_text(&expanded));
    buffer_free(&expanded);
    return result;
}

static const char *nearest_key(const char *name)
{
    const char *nearest = SOURCE_MAP, *dot = strrchr(name, '.');
    size_t least = text_distance(path_of("%.*s", (int)strcspn(name, "."), name).text, nearest);
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        const char *key_dot = strrchr(key->name, '.'); /* the right key may be in the wrong table */
        size_t whole = text_distance(name, key->name);
        size_t last = text_distance(dot ? dot + 1 : name, key_dot ? key_dot + 1 : key->name) + 1;
        if (whole < least || last < least) {
            least = whole < last ? whole : last;
            nearest = key->name;
        }
    }
    return nearest;
}

static int apply_entry(const struct toml_entry *entry, void *context, struct error *err)
{
    const struct layer *layer = context;
    struct path name = path_of("%s%s%s", entry->table, *entry->table ? "." : "", entry->key);
    const struct key *key = find_key(name.text);
    bool is_rule = text_equal(entry->table, SOURCE_MAP);
    if (!key && !is_rule) {
        say("warning: %s: line %u: unknown key '%s'; did you mean '%s'?", layer->path, entry->line,
            name.text, nearest_key(name.text));
        return 0;
    }
    if (key && key->is_users_own && layer->is_project) {
        say("warning: %s: line %u: '%s' is ignored, as a project file may not name a program or a "
            "server; set it in ~/.config/firn.toml",
            layer->path, entry->line, name.text);
        return 0;
    }
    if (entry->type == TOML_OTHER)
        return error_set(err, "line %u: '%s' takes one text, number or boolean", entry->line,
                         name.text);
    struct path value = path_of("%s", entry->text);
    if (((!key || key->is_path) && path_in_layer(layer, entry->text, &value, err) < 0) ||
        (key && assign(layer->settings, key, value.text, layer->path, err) < 0))
        return error_wrap(err, "line %u: %s", entry->line, name.text);
    if (!key)
        add_rule(layer->settings, entry->key, value.text, layer->path);
    return 0;
}

static int apply_file(struct settings *settings, struct path path, bool is_project,
                      struct error *err)
{
    if (!path_exists(path.text))
        return 0;
    struct buffer text = {0};
    int result = file_read(path.text, 0, MAX_CONFIG_BYTES, &text, err);
    if (result == 0 &&
        toml_visit(&text, apply_entry, &(struct layer){settings, path.text, is_project}, err) < 0)
        result = error_wrap(err, "%s", path.text);
    buffer_free(&text);
    return result;
}

static const char *find_repository(struct pool *strings)
{
    struct path at = {""};
    if (!getcwd(at.text, sizeof at.text))
        return NULL;
    for (; !path_exists(path_join(at.text, ".git").text); at = path_parent(at.text))
        if (strlen(at.text) <= 1)
            return NULL;
    return pool_add(strings, at.text);
}

static struct path project_file(const struct settings *settings)
{
    struct path at_root = path_join(settings->repository ? settings->repository : "", "firn.toml");
    return path_exists(at_root.text) ? at_root : path_of("firn.toml");
}

static void set_defaults(struct settings *settings)
{
    *settings = (struct settings){
        .runs_dir = ".firn",
        .sampler = "auto",
        .frequency_hz = 1000,
        .thin_after_seconds = 60,
        .rank_threshold = 64,
        .most_events = 1280,
        .keeps_source = true,
        .samples_registers = true,
        .samples_waits = true,
        .counts_mpi = true,
        .follows_launches = true,
        .reads_nvtx = true,
        .most_gpu_records = 1e6,
        .calibrates = true,
        .reads_sensors = true,
        .push_buffer_mib = 64,
        .monitor_seconds = 10,
        .git = "git",
        .mpicc = DEFAULT_MPICC,
        .thresholds = default_thresholds,
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        array_push(&settings->effective);
        record(settings, &keys[i], "default");
    }
}

void config_of_run(struct settings *settings, const struct manifest *manifest)
{
    struct error ignored;
    set_defaults(settings);
    array_each (setting, &manifest->settings)
        if (find_key(setting->key) && setting->value && !text_equal(setting->origin, "default"))
            assign(settings, find_key(setting->key), setting->value, setting->origin, &ignored);
}

void config_age(struct settings *settings, double seconds)
{
    double until = settings->delay_seconds + settings->duration_seconds - seconds;
    if (settings->delay_seconds > 0) /* 0 would stand for the script's own start */
        settings->delay_seconds = fmax(1e-6, settings->delay_seconds - seconds);
    if (settings->duration_seconds > 0 && until <= settings->delay_seconds)
        settings->sampler = SAMPLER_NONE;
    else if (settings->duration_seconds > 0)
        settings->duration_seconds = until - settings->delay_seconds;
    record(settings, find_key("sampling.delay"), "script");
    record(settings, find_key("sampling.duration"), "script");
}

int config_load(struct settings *settings, struct error *err)
{
    set_defaults(settings);
    settings->repository = find_repository(&settings->strings);
    if (apply_file(settings, path_of("%s/etc/firn.toml", sysroot()), false, err) < 0 ||
        apply_file(settings, user_path("XDG_CONFIG_HOME", ".config", "firn.toml"), false, err) < 0)
        return -1;
    return apply_file(settings, project_file(settings), true, err);
}

void config_free(struct settings *settings)
{
    array_free(&settings->source_map);
    array_free(&settings->effective);
    pool_free(&settings->strings);
}
