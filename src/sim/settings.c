#include "sim/settings.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "comm/picoseconds.h"
#include "comm/trace_set.h"
#include "format/toml.h"

#define LONGEST 1e6 /* seconds */
#define MOST_SLOWDOWN 1e6

/* clang-format off */
#define AS(type, member) KEY_##type, offsetof(struct sim_settings, member)
#define ALGORITHM(Name, collective) \
    {#Name "Algorithm", "auto", "how it is expanded", AS(ALGORITHM, choices[collective])}

const struct sim_key sim_keys[] = {
    {"Topology", "switch", "the network", AS(TEXT, topology), .choices = "switch ring full torus fat-tree rail"},
    {"Bandwidth", "400Gb/s", "of each link and direction", AS(RATE, bandwidth), 1, 1e18},
    {"Latency", "1us", "of each link", AS(TIME, latency_ps), 0, 0.5},
    {"NicType", "roce", "in a fat tree, `roce` gives each pair one hashed route; `uet` and `mrc` spread over all", AS(TEXT, card), .choices = "roce uet mrc"},
    {"GpusPerNode", "0", "so many servers in a row are the GPUs of one node, a scale-up group; each keeps its own card", AS(WHOLE, gpus_per_node), 0, MOST_RANKS},
    {"ScaleUpBandwidth", "450GB/s", "of each such GPU and direction; if set, also in a mapping file's groups", AS(RATE, scale_up_bandwidth), 1, 1e18},
    {"ScaleUpLatency", "300ns", "from one such GPU to another", AS(TIME, scale_up_ps), 0, 0.5},
    {"HeaderBytes", "0", "added to each packet", AS(BYTES, header), 0, 64 * MIB},
    {"PacketPayloadSize", "4096", "the most payload in a packet", AS(BYTES, payload), 1, 64 * MIB},
    {"Servers", "0", "in the network; 0 for as many as the ranks need", AS(WHOLE, servers), 0, MOST_RANKS},
    {"TorusShape", "", "such as `8x4x4`; by default as near a cube as the servers allow", AS(TEXT, torus)},
    {"Tiers", "2", "of a fat tree's switches", AS(WHOLE, tiers), 2, 3},
    {"ServersPerRack", "16", "under one switch of a fat tree", AS(WHOLE, rack_servers), 1, 4096},
    {"RacksPerPod", "8", "with three tiers", AS(WHOLE, pod_racks), 1, 4096},
    {"Oversubscription", "1", "a rack's bandwidth downwards over that upwards", AS(REAL, oversubscription), 1, 1000},
    {"CoreOversubscription", "1", "the same of a pod", AS(REAL, core_oversubscription), 1, 1000},
    {"RoutingSeed", "0", "of the hash that picks a pair's route", AS(WHOLE, seed), 0, 1e15},
    {"SharingTolerance", "0.001", "among over 2,000 flows, what one frees may lie idle for this part of its duration; 0 is exact, and can be far slower", AS(REAL, tolerance), 0, 0.1},
    {"SlowLinks", "", "such as `server-3=2, rack-0:spine-1=10`: a device's links, or one link, are so many times slower", AS(TEXT, slow_links)},
    {"SlowRanks", "", "such as `3=1.5, 8-15=2`: these ranks compute so many times slower", AS(TEXT, slow_ranks)},
    ALGORITHM(AllReduce, ALL_REDUCE),
    ALGORITHM(Reduce, REDUCE),
    ALGORITHM(AllGather, ALL_GATHER),
    ALGORITHM(Gather, GATHER),
    ALGORITHM(Scatter, SCATTER),
    ALGORITHM(Broadcast, BROADCAST),
    ALGORITHM(AllToAll, ALL_TO_ALL),
    ALGORITHM(ReduceScatter, REDUCE_SCATTER),
    ALGORITHM(ReduceScatterBlock, REDUCE_SCATTER_BLOCK),
    ALGORITHM(Barrier, BARRIER),
    {"SwitchReduction", "auto", "which switches reduce for NCCL's AllReduce; `auto` is `scale-up` in groups of at least 8 GPUs and 450 GB/s", AS(TEXT, switch_reduction), .choices = "auto none scale-up network both"},
    {"CollectiveOptimization", "local-bw-aware", "over several dimensions, an AllReduce scatters before it goes on to the next; `baseline` reduces the whole in each", AS(TEXT, optimization), .choices = "local-bw-aware baseline"},
    {"DatasetSplits", "1", "over several dimensions, a collective is cut into so many chunks", AS(WHOLE, splits), 1, 1024},
    {"ActiveChunksPerDimension", "1", "so many of them may be in one phase at once", AS(WHOLE, active_chunks), 1, 1e9},
    {"ProcessGroupSerialization", "true", "a group's collectives, and sends that name it, run one at a time on each rank", AS(FLAG, serializes)},
    {"CommCollectiveSynchronization", "true", "a barrier of empty transfers goes before each collective", AS(FLAG, synchronizes)},
    {"UseMaxAsCommCollectiveStartTime", "true", "a collective's time counts from its last member's start, not its first's", AS(FLAG, starts_with_last)},
    {"TraceFamily", "auto", "a rank's device computations share its speed, unless `collected`; `auto` is that for a measured trace", AS(TEXT, family), .choices = "auto synthesized compiled collected"},
    {"ReplayOnly", "false", "every node just lasts its duration", AS(FLAG, replays_only)},
    {"EagerLimit", "16KiB", "in a traced run, a larger message moves only once its receiver waits; raise it for a network that progresses by itself", AS(BYTES, eager_bytes), 0, 1e15},
    {"RooflineEnabled", "false", "device computations take their time from `num_ops` and `tensor_size`", AS(FLAG, has_roofline)},
    {"PeakTflops", "0", "of that roofline", AS(REAL, peak_tflops), 0, 1e15},
    {"MemoryBandwidth", "0B/s", "likewise", AS(RATE, memory_rate), 0, 1e30},
    {"Scaling", "false", "multiply sizes and durations by `ScalingFactor`", AS(FLAG, scales)},
    {"ScalingFactor", "1", "they are rounded down, to bytes and microseconds", AS(REAL, scale), 0, 1},
    {"NumOfChakraFiles", "", "if set, the number of traces must be this", AS(WHOLE, files), 1, MOST_RANKS},
    {"UseMapping", "true", "obey the mapping file", AS(FLAG, uses_mapping)},
    {"AbortOnChakraWarning", "false", "a warning about a trace prevents the run", AS(FLAG, aborts_on_warning)},
    {"MaxCountWarningsLoggedPerInstance", "30000", "further warnings are left out", AS(WHOLE, most_warnings), 0, 40000},
    {"StartTime", "0", "when the ranks start", AS(TIME, start_ps), 0, LONGEST},
    {"WarmUp", "0", "added to `RunTime`", AS(TIME, warm_up_ps), 0, LONGEST},
    {"RunTime", "", "the run stops so long after its start; by default never", AS(TIME, run_ps), 0, LONGEST},
    {"CoolDown", "0", "added to `RunTime`", AS(TIME, cool_down_ps), 0, LONGEST},
    {"ScaleUpHeaderSize", "24", "added to each packet in a scale-up group", AS(BYTES, scale_up_header), 0, 64 * MIB},
    {"ScaleUpMaxPayloadSize", "4096", "the most payload in such a packet", AS(BYTES, scale_up_payload), 1, 64 * MIB},
    {"LongFlows", "auto", "without records, long flows stand for the transfers of large rings and all-to-alls; `auto` goes back to transfers where that could change the time", AS(TEXT, long_flows), .choices = "auto always never"},
    {"TransferLimit", "2e9", "a run that has to follow more is refused", AS(WHOLE, most_transfers), 1, 1e18},
    {"RecordsLimit", "40GB", "so is one whose records would be larger", AS(BYTES, most_record_bytes), 1, 1e18},
    {"BeaconReportInterval", "1ms", "between the rows of `chakra-cdf`", AS(TIME, beacon_ps), 1e-9, LONGEST},
    {"NDStatsEnabled", "false", "write `nd-stats` for NICs and switch ports", AS(FLAG, counts_devices)},
    {"ScaleUpStatsEnabled", "false", "write it for scale-up devices", AS(FLAG, counts_scale_up)},
    {"NDStatsReportInterval", "1ms", "between its rows", AS(TIME, device_ps), 1e-9, LONGEST},
    {"ProfilingEnabled", "false", "list each rank's running nodes", AS(FLAG, profiles)},
    {"ProfilingInterval", "1ms", "between those lists", AS(TIME, profile_ps), 1e-9, LONGEST},
    {"LogicalGroupId", "0", "accepted and ignored", AS(WHOLE, logical_group), 0, UINT32_MAX},
    {"InMemoryTraceCompression", "true", "accepted and ignored", AS(FLAG, compresses)},
    {0},
};
/* clang-format on */

/* NULL if there is none. The case of the name does not matter. */
static const struct sim_key *find_key(const char *name)
{
    for (const struct sim_key *key = sim_keys; key->name; key++)
        if (strcasecmp(key->name, name) == 0)
            return key;
    return NULL;
}

static const char *nearest_name(const char *name)
{
    const struct sim_key *nearest = sim_keys;
    for (const struct sim_key *key = sim_keys; key->name; key++)
        if (text_distance(name, key->name) < text_distance(name, nearest->name))
            nearest = key;
    return nearest->name;
}

static bool parse_real(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end > text && !*end;
}

static int set_number(const struct sim_key *key, const char *text, void *target, struct error *err)
{
    static const struct {
        bool (*parse)(const char *text, double *value);
        const char *example, *unit;
    } kinds[] = {
        [KEY_WHOLE] = {parse_real, "a whole number", ""},
        [KEY_REAL] = {parse_real, "a number such as 0.5", ""},
        [KEY_BYTES] = {parse_bytes, "a size such as 4096 or 4KiB", " bytes"},
        [KEY_TIME] = {parse_seconds, "a time such as 500ns, 1.5us or 0.002 (seconds)", " seconds"},
        [KEY_RATE] = {parse_byte_rate, "a rate such as 400Gb/s (bits), 50GB/s or 50GiB/s",
                      " bytes a second"},
    };
    double value;
    if (!kinds[key->type].parse || !kinds[key->type].parse(text, &value) ||
        ((key->type == KEY_WHOLE || key->type == KEY_BYTES) && value != floor(value)))
        return error_set(err, "'%s' is not %s", text, kinds[key->type].example);
    if (!(value >= key->least && value <= key->most))
        return error_set(err, "'%s' is not from %.10g to %.10g%s", text, key->least, key->most,
                         kinds[key->type].unit);
    if (key->type == KEY_REAL || key->type == KEY_RATE)
        *(double *)target = value;
    else
        *(int64_t *)target = llround(key->type == KEY_TIME ? value * PS_PER_S : value);
    return 0;
}

static int set_algorithm(struct sim_settings *settings, struct choice *target, const char *text,
                         struct error *err)
{
    enum collective collective = (enum collective)(target - settings->choices);
    *target = (struct choice){algorithm_of(collective, text)};
    if (target->algorithm || text_equal(text, "auto"))
        return 0;
    struct path names = {" auto"};
    for (const struct algorithm *algorithm = algorithms; algorithm->name; algorithm++)
        if (algorithm->collective == collective)
            names = path_of("%s %s", names.text, algorithm->name);
    return error_set(err, "'%s' is not one of:%s", text, names.text);
}

/* In lower case, with hyphens for underscores. */
static const char *plain_spelling(struct pool *strings, const char *text)
{
    struct buffer plain = {0};
    for (; *text; text++)
        buffer_add_byte(&plain, (unsigned)(*text == '_' ? '-' : tolower((unsigned char)*text)));
    return pool_take(strings, &plain);
}

static int set_value(struct sim_settings *settings, const struct sim_key *key, const char *text,
                     struct error *err)
{
    void *target = (char *)settings + key->offset;
    const char *word = plain_spelling(&settings->strings, text);
    switch (key->type) {
    case KEY_FLAG:
        *(bool *)target = text_matches_any(word, "true yes on 1");
        return *(bool *)target || text_matches_any(word, "false no off 0")
                   ? 0
                   : error_set(err, "'%s' is neither true nor false", text);
    case KEY_TEXT:
        *(const char **)target = word;
        return !key->choices || text_matches_any(word, key->choices)
                   ? 0
                   : error_set(err, "'%s' is not one of: %s", text, key->choices);
    case KEY_ALGORITHM:
        return set_algorithm(settings, target, word, err);
    default:
        return set_number(key, text, target, err);
    }
}

int sim_settings_set(struct sim_settings *settings, const char *name, const char *text,
                     const char *origin, struct error *err)
{
    const struct sim_key *key = find_key(name);
    if (!key)
        return error_set(err, "%s: there is no setting '%s'; did you mean '%s'?", origin, name,
                         nearest_name(name));
    if (set_value(settings, key, text, err) < 0)
        return error_wrap(err, "%s: %s", origin, key->name);
    settings->given[key - sim_keys] = (struct given_setting){pool_add(&settings->strings, text),
                                                             pool_add(&settings->strings, origin)};
    return 0;
}

bool sim_settings_has(const struct sim_settings *settings, const char *name)
{
    return sim_settings_origin(settings, name);
}

const char *sim_settings_origin(const struct sim_settings *settings, const char *name)
{
    const struct sim_key *key = find_key(name);
    return key ? settings->given[key - sim_keys].origin : NULL;
}

struct config_file {
    struct sim_settings *settings;
    const char *path;
};

static int visit_entry(const struct toml_entry *entry, void *context, struct error *err)
{
    const struct config_file *file = context;
    struct sim_settings *settings = file->settings;
    const struct sim_key *key = find_key(entry->key);
    if (!key) {
        *array_push(&settings->unmodelled) = (struct unmodelled){
            pool_printf(&settings->strings,
                        "%s, line %u: the unknown setting '%s' is ignored; the nearest is '%s'",
                        file->path, entry->line, entry->key, nearest_name(entry->key))};
        return 0;
    }
    if (entry->type == TOML_OTHER)
        return error_set(err, "line %u: %s takes one value, and no list", entry->line, key->name);
    if (sim_settings_set(settings, entry->key, entry->text, path_of("line %u", entry->line).text,
                         err) < 0)
        return -1;
    settings->given[key - sim_keys].origin = pool_add(&settings->strings, file->path);
    return 0;
}

int sim_settings_load(struct sim_settings *settings, const char *path, struct error *err)
{
    struct buffer text = {0};
    int result = file_read(path, 0, MIB, &text, err);
    if (result == 0 &&
        toml_visit(&text, visit_entry, &(struct config_file){settings, path}, err) < 0)
        result = error_wrap(err, "%s", path);
    buffer_free(&text);
    return result;
}

int sim_next_slowdown(const char **list, struct path *name, double *factor, struct error *err)
{
    *list += strspn(*list, ", ");
    if (!**list)
        return 0;
    size_t length = strcspn(*list, ",");
    *name = path_of("%.*s", (int)length, *list);
    *list += length;
    char *equals = strchr(name->text, '='), *end = NULL;
    *factor = equals ? strtod(equals + 1, &end) : 0;
    if (!equals || !(*factor >= 1 && *factor <= MOST_SLOWDOWN) || end[strspn(end, " x")])
        return error_set(err,
                         "'%s' must end in = and how many times slower it is, from 1 to a million",
                         name->text);
    char *kept = name->text;
    for (const char *at = name->text; at < equals; at++)
        if (*at != ' ')
            *kept++ = *at;
    *kept = '\0';
    return 1;
}

void sim_settings_init(struct sim_settings *settings)
{
    struct error ignored;
    *settings = (struct sim_settings){
        .run_ps = -1, .given = memory_new(COUNT_OF(sim_keys), sizeof *settings->given)};
    for (const struct sim_key *key = sim_keys; key->name; key++) {
        if (*key->standard || key->type == KEY_TEXT)
            set_value(settings, key, key->standard, &ignored);
        settings->given[key - sim_keys].text = key->standard;
    }
}

void sim_settings_free(struct sim_settings *settings)
{
    free(settings->given);
    array_free(&settings->dimensions);
    array_free(&settings->notices);
    array_free(&settings->unmodelled);
    pool_free(&settings->strings);
}
