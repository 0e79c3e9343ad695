#include "telemetry/catalog.h"

#include "base/memory.h"
#include "base/text.h"

/* Well above what any hardware does, so that only garbage lies beyond. */
#define GPU_WATTS 5e3
#define NODE_WATTS 5e4
#define LINK_BYTES_PER_SECOND 1e12
#define FABRIC_BYTES_PER_SECOND 2e13
#define ERRORS_PER_SECOND 1e6

/* clang-format off */
#define LEVEL(least, most) KIND_LEVEL, least, most
#define STATE(most) KIND_STATE, 0, most
#define FLOW(most, ...) KIND_COUNTER, .counter = {most, .is_steady = true, __VA_ARGS__}
#define EVENTS(...) KIND_COUNTER, .counter = {__VA_ARGS__}
#define GPU .is_of_gpu = true
#define DEV "DCGM_FI_DEV_"

/* The first that matches counts. A temperature of 0 is that of a sensor which is not there. */
static const struct metric_facts catalog[] = {
    {DEV "GPU_UTIL", LEVEL(0, 100), GPU, .slicing = SLICES_READ_0},
    {DEV "MEM_COPY_UTIL", LEVEL(0, 100), GPU, .slicing = SLICES_READ_0},
    {"DCGM_FI_PROF_*_ACTIVE", LEVEL(0, 1.01), GPU, .slicing = SLICES_AVERAGE},
    {DEV "FB_*", LEVEL(0, 0x1p22), GPU, .slicing = SLICES_ADD_UP},
    {"rocm_*_percentage", LEVEL(0, 100), GPU},
    {"firn_gpu_throttled_ratio", LEVEL(0, 1), GPU, .parts = {"reason"}},
    {"firn_gpu_*_ratio firn_gpu_up", LEVEL(0, 1), GPU},
    {DEV "POWER_USAGE rocm_average_socket_power_watts firn_gpu_power_watts", LEVEL(0, GPU_WATTS), GPU},
    {DEV "*_TEMP firn_gpu_*_celsius", LEVEL(1, 150), GPU},
    {"rocm_temperature_*", LEVEL(1, 150), GPU, .parts = {"location"}},
    {DEV "SM_CLOCK rocm_sclk_clock_mhz", LEVEL(0, 1e4), GPU},
    {"firn_gpu_clock_hertz", LEVEL(0, 1e10), GPU},
    {DEV "NVLINK_BANDWIDTH_TOTAL", LEVEL(0, FABRIC_BYTES_PER_SECOND / 1e6), GPU},
    {DEV "CLOCK_THROTTLE_REASONS", LEVEL(0, 0xffff), GPU},
    {DEV "XID_ERRORS", STATE(1000), GPU},
    {DEV "ROW_REMAP_FAILURE firn_gpu_row_remap_failed", STATE(1), GPU},
    {DEV "TOTAL_ENERGY_CONSUMPTION", FLOW(GPU_WATTS * 1e3, .is_since_boot = true, .never_rests = true), GPU},
    {"firn_gpu_energy_joules_total", FLOW(GPU_WATTS), GPU},
    {"rocm_xgmi_total_*", FLOW(FABRIC_BYTES_PER_SECOND / 1024, .is_since_boot = true), GPU},
    {DEV "ECC_* " DEV "*_REMAPPED_ROWS " DEV "PCIE_REPLAY_COUNTER rocm_ras_* firn_gpu_*_total", EVENTS(ERRORS_PER_SECOND, .is_rare = true), GPU},
    {"omnistat_kernel_dropped_dispatches", EVENTS(INFINITY)},
    {"omnistat_kernel_*", EVENTS(INFINITY), GPU, .parts = {"kernel"}, .series_per_node = 512},
    /* These may be cumulative or per interval; only their values over time show which. */
    {"omnistat_hardware_counter", LEVEL(0, INFINITY), GPU, .parts = {"name"}, .series_per_node = 128},

    {"node_cpu_seconds_total", FLOW(2, .is_since_boot = true), .parts = {"cpu", "mode"}, .series_per_node = 1024},
    {"firn_cpu_busy_seconds_total", FLOW(1e5)},
    {"omnistat_host_cpu_* firn_cpu_cores rocm_num_gpus", LEVEL(0, 32768)},
    {"omnistat_host_mem_* node_memory_* firn_memory_*_bytes", LEVEL(0, 0x1p47 - 1)},
    {"node_network_*_bytes_total node_infiniband_*_bytes_total node_disk_*_bytes_total",
     FLOW(LINK_BYTES_PER_SECOND, .is_since_boot = true), .parts = {"device", "port"}, .series_per_node = 32},
    {"firn_network_*_total firn_disk_*_total", FLOW(LINK_BYTES_PER_SECOND), .parts = {"device", "port"}},
    {"omnistat_network_?x_bytes", FLOW(LINK_BYTES_PER_SECOND, .is_since_boot = true), .parts = {"device_class", "interface"}},
    {"omnistat_host_io_*_local_total_bytes", FLOW(LINK_BYTES_PER_SECOND, .is_since_boot = true)},
    {"omnistat_host_io_*", KIND_COUNTER, .counter = {INFINITY, .may_be_sum = true}, .parts = {"pid"}, .series_per_node = 128},
    {"omnistat_vendor_*power_watts", LEVEL(0, NODE_WATTS), .parts = {"accel", "cpu", "socket"}},
    {"omnistat_vendor_*energy_joules", FLOW(NODE_WATTS, .is_since_boot = true), .parts = {"accel", "cpu", "socket"}},
    {"node_rapl_*_joules_total", FLOW(GPU_WATTS, .wraps = true), .parts = {"index", "path"}},
    {"firn_*_energy_joules_total", FLOW(NODE_WATTS), .parts = {"zone", "board"}},

    {"rmsjob_annotations firn_annotation_info", LEVEL(-INFINITY, INFINITY), .parts = {"marker", "annotation"}},
    {"omnistat_fom firn_figure_of_merit", LEVEL(-INFINITY, INFINITY), .parts = {"name"}},
    {"omnistat_perf_push_background_seconds", LEVEL(0, INFINITY)},
    {"*", LEVEL(-INFINITY, INFINITY)},
};

/* dcgm-exporter 4.9 renamed its default fields, and gave some of them base units. */
static const struct synonym synonyms[] = {
    {DEV "GPU_UTIL", DEV "GPU_UTIL_RATIO", 100, .may_be_percent = true},
    {DEV "POWER_USAGE", DEV "BOARD_POWER_WATTS", 1},
    {DEV "SM_CLOCK", DEV "SM_CLOCK_HERTZ", 1e-6},
    {DEV "GPU_TEMP", DEV "GPU_TEMP_CELSIUS", 1},
    {DEV "MEMORY_TEMP", DEV "MEMORY_TEMP_CELSIUS", 1},
    {DEV "FB_USED", DEV "FB_USED_BYTES", 0x1p-20},
    {DEV "FB_FREE", DEV "FB_FREE_BYTES", 0x1p-20},
    {DEV "FB_RESERVED", DEV "FB_RESERVED_BYTES", 0x1p-20},
    {DEV "TOTAL_ENERGY_CONSUMPTION", DEV "GPU_ENERGY_JOULES_TOTAL", 1e3},
    {DEV "NVLINK_BANDWIDTH_TOTAL", DEV "NVLINK_THROUGHPUT_BYTES_PER_SECOND", 1e-6},
    {DEV "CORRECTABLE_REMAPPED_ROWS", DEV "ROW_REMAP_CORRECTABLE_TOTAL", 1},
    {DEV "UNCORRECTABLE_REMAPPED_ROWS", DEV "ROW_REMAP_UNCORRECTABLE_TOTAL", 1},
    {DEV "ROW_REMAP_FAILURE", DEV "ROW_REMAP_FAILED", 1},
    {DEV "PCIE_REPLAY_COUNTER", DEV "PCIE_REPLAY_TOTAL", 1},
    {DEV "CLOCK_THROTTLE_REASONS", DEV "CLOCKS_EVENT_REASONS", 1},
    {DEV "XID_ERRORS", DEV "XID_ERROR", 1},
    {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", "DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", 1},
    {"DCGM_FI_PROF_SM_ACTIVE", "DCGM_FI_PROF_SM_UTIL_RATIO", 1},
    {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "DCGM_FI_PROF_TENSOR_UTIL_RATIO", 1},
    {"DCGM_FI_PROF_DRAM_ACTIVE", "DCGM_FI_PROF_DRAM_UTIL_RATIO", 1},
};
/* clang-format on */

const struct metric_facts *metric_facts(const char *metric)
{
    const struct metric_facts *facts = catalog;
    while (metric_is_known(facts) && !text_matches_any(metric, facts->patterns))
        facts++;
    return facts;
}

bool metric_is_known(const struct metric_facts *facts)
{
    return facts != &catalog[COUNT_OF(catalog) - 1];
}

const struct synonym *metric_synonym(const char *metric)
{
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (text_equal(synonyms[i].metric, metric))
            return &synonyms[i];
    return NULL;
}

bool source_offers(const struct source *source, const char *metric)
{
    const struct synonym *synonym = metric_synonym(metric);
    return source_has_metric(source, metric) ||
           (synonym && source_has_metric(source, synonym->name));
}
