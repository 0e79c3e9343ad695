#include "run/manifest.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "run/fields.h"

#define MAX_MANIFEST_BYTES (16 * MIB)

const struct thresholds default_thresholds = {
    .floor_samples = 30,
    .coverage = 0.8,
    .lost = 0.01,
    .imbalance = 1.5,
    .latency = 0.5,
};

static const struct field top_fields[] = {
    FIELD(manifest, name),
    FIELD(manifest, started),
    FIELD(manifest, birthmark),
    FIELD(manifest, keeps_source),
    FIELD(manifest, simulated),
    FIELD(manifest, imported),
    {0},
};

static const struct field machine_fields[] = {
    FIELD(machine, host),
    FIELD(machine, architecture),
    FIELD(machine, cpu_vendor),
    FIELD(machine, cpu_name),
    FIELD(machine, microarchitecture),
    FIELD(machine, frequency_hz),
    FIELD(machine, cpu_family),
    FIELD(machine, cpu_model),
    FIELD(machine, packages),
    FIELD(machine, cores),
    FIELD(machine, threads),
    FIELD(machine, memory_bytes),
    FIELD(machine, l1_bytes),
    FIELD(machine, l2_bytes),
    FIELD(machine, l3_bytes),
    FIELD(machine, l2_caches),
    FIELD(machine, vector_bits),
    FIELD(machine, allowed_cores),
    FIELD(machine, allowed_threads),
    FIELD(machine, allowed_l3_caches),
    FIELD(machine, allowed_numa_nodes),
    FIELD(machine, core_cpus),
    FIELD(machine, cpu_quota),
    FIELD(machine, memory_limit_bytes),
    {0},
};

static const struct field provenance_fields[] = {
    FIELD(provenance, firn_version), FIELD(provenance, kernel),
    FIELD(provenance, user),         FIELD(provenance, directory),
    FIELD(provenance, executable),   FIELD(provenance, repository),
    FIELD(provenance, commit),       FIELD(provenance, tree_state),
    FIELD(provenance, mpi),          {0},
};

static const struct field launch_fields[] = {
    FIELD(launch, launcher),
    FIELD(launch, is_inside),
    FIELD(launch, job_key),
    FIELD(launch, mpi_adapters),
    FIELD(launch, held_seconds),
    FIELD(launch, is_traced),
    FIELD(launch, attached_pid),
    FIELD(launch, steps),
    FIELD(launch, script_began),
    FIELD(launch, adapter_failure),
    {0},
};

static const struct field ending_fields[] = {
    FIELD(ending, seen),           FIELD(ending, exit_code),    FIELD(ending, signal),
    FIELD(ending, wall_seconds),   FIELD(ending, user_seconds), FIELD(ending, system_seconds),
    FIELD(ending, peak_rss_bytes), FIELD(ending, is_detached),  {0},
};

static const struct field threshold_fields[] = {
    FIELD(thresholds, floor_samples), FIELD(thresholds, coverage), FIELD(thresholds, lost),
    FIELD(thresholds, imbalance),     FIELD(thresholds, latency),  {0},
};

static const struct field setting_fields[] = {
    FIELD(recorded_setting, key),
    FIELD(recorded_setting, value),
    FIELD(recorded_setting, origin),
    {0},
};

static const struct field degradation_fields[] = {
    FIELD(degradation, name),
    FIELD(degradation, reason),
    FIELD(degradation, remedy),
    {0},
};

static const struct section {
    const char *key;
    const struct field *fields;
    size_t offset;
} sections[] = {
    {"ending", ending_fields, offsetof(struct manifest, ending)},
    {"launch", launch_fields, offsetof(struct manifest, launch)},
    {"machine", machine_fields, offsetof(struct manifest, machine)},
    {"provenance", provenance_fields, offsetof(struct manifest, provenance)},
    {"thresholds", threshold_fields, offsetof(struct manifest, thresholds)},
};

static void put_texts(json_t *array, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_push(array, json_text(texts[i]));
}

json_t *manifest_to_json(const struct manifest *manifest)
{
    json_t *json = json_object();
    json_put_int(json, "format", manifest->format ? manifest->format : RUN_FORMAT);
    fields_put(json, top_fields, manifest);
    put_texts(json_put_array(json, "command"), manifest->command.items, manifest->command.count);
    json_t *degradations = json_put_array(json, "degradations");
    array_each (degradation, &manifest->degradations)
        fields_put(json_push_object(degradations), degradation_fields, degradation);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        fields_put(json_put_object(json, sections[i].key), sections[i].fields,
                   (const char *)manifest + sections[i].offset);
    ceilings_put(json, &manifest->ceilings);
    json_put(json, "link", link_to_json(&manifest->link));
    json_t *settings = json_put_array(json, "settings");
    array_each (setting, &manifest->settings)
        fields_put(json_push_object(settings), setting_fields, setting);
    put_texts(json_put_array(json, "tables"), manifest->tables.items, manifest->tables.count);
    return json;
}

int manifest_write(const struct manifest *manifest, const char *directory, struct error *err)
{
    return json_replace_file(path_join(directory, MANIFEST_FILE).text, manifest_to_json(manifest),
                             err);
}

static bool read_lists(struct manifest *manifest, const json_t *json, struct pool *strings)
{
    bool whole = true;
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(json, "command"), i, item) {
        *array_push(&manifest->command) = pool_add(strings, json_string_value(item));
        whole &= json_is_string(item);
    }
    if (whole) /* release 0.1.0 stored the command as it was */
        secrets_redact(manifest->command.items, manifest->command.count, strings);
    json_array_foreach (json_object_get(json, "tables"), i, item) {
        *array_push(&manifest->tables) = pool_add(strings, json_string_value(item));
        whole &= json_is_string(item);
    }
    json_array_foreach (json_object_get(json, "settings"), i, item) {
        struct recorded_setting *setting = array_push(&manifest->settings);
        fields_get(item, setting_fields, setting, strings);
        whole &= setting->key && setting->origin;
    }
    json_array_foreach (json_object_get(json, "degradations"), i, item) {
        struct degradation *degradation = array_push(&manifest->degradations);
        fields_get(item, degradation_fields, degradation, strings);
        whole &= degradation->name && degradation->reason && degradation->remedy;
    }
    return whole;
}

static int manifest_from_json(struct manifest *manifest, const json_t *json, struct pool *strings,
                              struct error *err)
{
    int64_t format = manifest->format = json_get_int(json, "format");
    if (format > RUN_FORMAT)
        return error_set(err, "it has format %lld, from a newer firn; upgrade to read it",
                         (long long)format);
    manifest->thresholds = default_thresholds;
    fields_get(json, top_fields, manifest, strings);
    ceilings_get(json, &manifest->ceilings, strings);
    link_from_json(&manifest->link, json_object_get(json, "link"), strings);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        fields_get(json_object_get(json, sections[i].key), sections[i].fields,
                   (char *)manifest + sections[i].offset, strings);
    if (!read_lists(manifest, json, strings) || format < 1 || !manifest->name || !manifest->started)
        return error_set(err, "it is not a manifest that firn wrote");
    return 0;
}

int manifest_read(struct manifest *manifest, const char *directory, struct pool *strings,
                  struct error *err)
{
    struct path path = path_join(directory, MANIFEST_FILE);
    json_t *json = json_read_file(path.text, O_NOFOLLOW, MAX_MANIFEST_BYTES, err);
    if (!json)
        return -1;
    int result = manifest_from_json(manifest, json, strings, err);
    json_decref(json);
    return result < 0 ? error_wrap(err, "cannot read '%s'", path.text) : 0;
}

bool manifest_exists(const char *directory)
{
    return path_exists(path_join(directory, MANIFEST_FILE).text);
}

void manifest_free(struct manifest *manifest)
{
    array_free(&manifest->command);
    array_free(&manifest->settings);
    array_free(&manifest->degradations);
    array_free(&manifest->tables);
}

const char *manifest_doubt(const struct manifest *manifest, enum figures figures)
{
    const char *doubt = NULL;
    array_each (degradation, &manifest->degradations)
        doubt = doubt ? doubt : degradation_doubt(degradation_named(degradation->name), figures);
    return doubt;
}
