#include "analysis/card/rows.h"

#include "base/text.h"

/* clang-format off */
#define OMNISTAT(source, label, name, unit, ...) {{source, label, name, unit}, {{name}, __VA_ARGS__}
#define DCGM(name, ...) {"DCGM_FI_DEV_" name, EXPORTER_DCGM, __VA_ARGS__}
#define NODE(name, ...) {"node_" name, EXPORTER_NODE, __VA_ARGS__}
#define FIRN(name, ...) {"firn_" name, EXPORTER_FIRN, __VA_ARGS__}
#define BOARDS(...) {"firn_accelerator_energy_joules_total", EXPORTER_CRAY, __VA_ARGS__}
#define AS_RATE .reading = READ_NODE_RATE
#define PROFILE(name) {"DCGM_FI_PROF_" name, EXPORTER_DCGM, 100}
#define NVLINK "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL"

const struct row_spec gauge_specs[] = {
    OMNISTAT("GPU", "Utilization", ROW_GPU_UTILIZATION, "%", DCGM("GPU_UTIL"), PROFILE("GR_ENGINE_ACTIVE"),
             FIRN("gpu_utilization_ratio", 100)), ROLE_UTILIZATION, .gpu_order = 3},
    {{"GPU", "SM activity", "DCGM_FI_PROF_SM_ACTIVE", "%"}, {PROFILE("SM_ACTIVE")}},
    {{"GPU", "Tensor activity", "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "%"}, {PROFILE("PIPE_TENSOR_ACTIVE")}, ROLE_TENSOR_ACTIVITY},
    {{"GPU", "DRAM activity", "DCGM_FI_PROF_DRAM_ACTIVE", "%"}, {PROFILE("DRAM_ACTIVE"), DCGM("MEM_COPY_UTIL")}, ROLE_DRAM_ACTIVITY},
    OMNISTAT("GPU", "Memory utilization", "rocm_vram_used_percentage", "%", DCGM("FB_USED", .reading = READ_SHARE_OF_MEMORY),
             FIRN("gpu_memory_used_ratio", 100))},
    OMNISTAT("GPU", "Power", ROW_GPU_POWER, "W", DCGM("POWER_USAGE"),
             FIRN("gpu_power_watts")), ROLE_POWER, .gpu_order = 4},
    OMNISTAT("GPU", "Frequency", "rocm_sclk_clock_mhz", "MHz", DCGM("SM_CLOCK"),
             FIRN("gpu_clock_hertz", 1e-6))},
    OMNISTAT("GPU", "Temperature", "rocm_temperature_celsius", "°C", DCGM("GPU_TEMP"),
             FIRN("gpu_temperature_celsius")), ROLE_TEMPERATURE, .gpu_order = 1},
    OMNISTAT("GPU", "HBM Temperature", "rocm_temperature_memory_celsius", "°C", DCGM("MEMORY_TEMP"),
             FIRN("gpu_memory_temperature_celsius")), ROLE_MEMORY_TEMPERATURE, .gpu_order = 2},
    {{"GPU", "xGMI read rate", "rocm_xgmi_total_read_kilobytes", "KiB/s"}},
    {{"GPU", "xGMI write rate", "rocm_xgmi_total_write_kilobytes", "KiB/s"}},
    {{"GPU", "NVLink rate", NVLINK, "B/s"}, {DCGM("NVLINK_BANDWIDTH_TOTAL", 1e6)}},
    OMNISTAT("Host", "CPU utilization", "omnistat_host_cpu_aggregate_core_utilization", "cores",
             NODE("cpu_seconds_total", AS_RATE, .label = "mode", .left_out = "idle iowait steal"),
             FIRN("cpu_busy_seconds_total", AS_RATE)), ROLE_CPU_UTILIZATION},
    OMNISTAT("Host", "Memory available", "omnistat_host_mem_available_bytes", "bytes", NODE("memory_MemAvailable_bytes"),
             FIRN("memory_available_bytes"))},
    {{"Host", "Memory held", "firn_memory_held_bytes", "bytes"}, {FIRN("memory_held_bytes")}},
    {{"Network", "RX rate", "omnistat_network_rx_bytes", "B/s"}},
    {{"Network", "TX rate", "omnistat_network_tx_bytes", "B/s"}},
    OMNISTAT("Vendor", "Total power", "omnistat_vendor_power_watts", "W",
             FIRN("node_energy_joules_total", AS_RATE))},
    OMNISTAT("Vendor", "Accelerator power", "omnistat_vendor_accel_power_watts", "W",
             BOARDS(AS_RATE))},
    OMNISTAT("Vendor", "CPU power", "omnistat_vendor_cpu_power_watts", "W", NODE("rapl_package_joules_total", AS_RATE),
             FIRN("cpu_energy_joules_total", AS_RATE))},
    OMNISTAT("Vendor", "Memory power", "omnistat_vendor_memory_power_watts", "W", NODE("rapl_dram_joules_total", AS_RATE),
             FIRN("memory_energy_joules_total", AS_RATE))},
    {{0}},
};

/* Ports come before the interfaces that may stand on them. */
const struct row_spec counter_specs[] = {
    OMNISTAT("GPU", "xGMI read", "rocm_xgmi_total_read_kilobytes", "KiB")},
    OMNISTAT("GPU", "xGMI write", "rocm_xgmi_total_write_kilobytes", "KiB")},
    {{"GPU", "NVLink traffic", NVLINK, "bytes"}},
    OMNISTAT("IO", "Local disk read", "omnistat_host_io_read_local_total_bytes", "bytes", NODE("disk_read_bytes_total"),
             FIRN("disk_read_bytes_total")), .is_optional = true},
    OMNISTAT("IO", "Local disk write", "omnistat_host_io_write_local_total_bytes", "bytes", NODE("disk_written_bytes_total"),
             FIRN("disk_written_bytes_total")), .is_optional = true},
    OMNISTAT("IO", "Proc IO read", "omnistat_host_io_read_total_bytes", "bytes"), .is_optional = true, .by_process = true},
    OMNISTAT("IO", "Proc IO write", "omnistat_host_io_write_total_bytes", "bytes"), .is_optional = true, .by_process = true},
    OMNISTAT("Network", "RX", "omnistat_network_rx_bytes", "bytes",
             NODE("infiniband_port_data_received_bytes_total"), NODE("network_receive_bytes_total"),
             FIRN("network_receive_bytes_total"))},
    OMNISTAT("Network", "TX", "omnistat_network_tx_bytes", "bytes",
             NODE("infiniband_port_data_transmitted_bytes_total"), NODE("network_transmit_bytes_total"),
             FIRN("network_transmit_bytes_total"))},
    OMNISTAT("Vendor", "Total energy", ROW_TOTAL_ENERGY, "J",
             FIRN("node_energy_joules_total"))},
    OMNISTAT("Vendor", "Accelerator energy", ROW_GPU_ENERGY, "J", DCGM("TOTAL_ENERGY_CONSUMPTION", 1e-3),
             FIRN("gpu_energy_joules_total"), BOARDS())},
    OMNISTAT("Vendor", "CPU energy", ROW_CPU_ENERGY, "J", NODE("rapl_package_joules_total"),
             FIRN("cpu_energy_joules_total"))},
    OMNISTAT("Vendor", "Memory energy", ROW_MEMORY_ENERGY, "J", NODE("rapl_dram_joules_total"),
             FIRN("memory_energy_joules_total"))},
    {{0}},
};
/* clang-format on */

const struct row_spec *spec_named(const struct row_spec *specs, const char *name)
{
    const struct row_spec *spec = specs;
    while (spec->subject.name && !text_equal(spec->subject.name, name))
        spec++;
    return spec->subject.name ? spec : NULL;
}

static size_t count_feeds(const struct source *source, const struct row_spec *specs)
{
    size_t count = 0;
    for (const struct row_spec *spec = specs; spec->subject.name; spec++)
        for (const struct feed *feed = spec->feeds; feed->metric; feed++)
            count += source_offers(source, feed->metric);
    return count;
}

size_t card_fetch_count(const struct source *source)
{
    size_t count = count_feeds(source, gauge_specs) + count_feeds(source, counter_specs);
    array_each (metric, &source->metrics)
        count += text_matches_any(
            *metric,
            "*_ras_* *_kernel_* *_hardware_counter *_fom *_num_* *_ECC_* *_REMAP* *_XID_*");
    return count;
}

struct claim {
    const void *key; /* a node or a GPU */
    const struct feed *feed;
};

struct claims claims_new(void)
{
    return (struct claims){MAP_OF(struct claim)};
}

static const struct feed *claim(struct claims *claims, const void *device, const struct feed *feed)
{
    struct claim *claim = map_add(&claims->by_device, &device, NULL);
    return claim->feed = claim->feed ? claim->feed : feed;
}

bool claims_admit(struct claims *claims, const struct feed *feed, const struct channel *channel)
{
    const char *value = feed->label ? series_label(channel->series, feed->label) : NULL;
    if (value && text_matches_any(value, feed->left_out))
        return false;
    return claim(claims, channel->node, feed)->exporter == feed->exporter &&
           (!channel->gpu || claim(claims, channel->gpu, feed) == feed);
}
