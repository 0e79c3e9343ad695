#include "machine/describe.h"

#include <hwloc.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/memory.h"
#include "base/sysroot.h"
#include "machine/cgroup.h"
#include "machine/microarchitecture.h"

static hwloc_topology_t discover(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) < 0)
        return NULL;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

static void set_variable(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

/* hwloc is steered by the environment. A launcher that firn starts later must find the user's. */
static hwloc_topology_t load_topology(struct pool *strings)
{
    /* Its plug-ins probe GPUs and displays, and its x86 back end visits every CPU in turn. */
    struct {
        const char *name, *ours, *users;
    } variables[] = {
        {"HWLOC_PLUGINS_PATH", ""},
        {"HWLOC_COMPONENTS", "linux,stop"},
        {"HWLOC_HIDE_ERRORS", "2"},
        {"HWLOC_FSROOT", *sysroot() ? sysroot() : NULL},
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        variables[i].users = pool_add(strings, getenv(variables[i].name));
        if (variables[i].ours)
            set_variable(variables[i].name, variables[i].ours);
    }
    hwloc_topology_t topology = discover();
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        set_variable(variables[i].name, variables[i].users);
    return topology;
}

static int64_t cache_bytes(hwloc_topology_t topology, hwloc_obj_type_t level)
{
    hwloc_obj_t cache = hwloc_get_obj_by_type(topology, level, 0);
    return cache ? (int64_t)cache->attr->cache.size : 0;
}

/* The value of the first "NAME: VALUE" line in a file of /proc, or NULL. */
static const char *value_in(const struct buffer *file, const char *name, struct pool *strings)
{
    for (const char *at = buffer_text(file); (at = strstr(at, name)); at++) {
        const char *colon = at + strlen(name) + strspn(at + strlen(name), " \t");
        if ((at == file->data || at[-1] == '\n') && *colon == ':') {
            const char *value = colon + 1 + strspn(colon + 1, " \t");
            return pool_add_bytes(strings, value, strcspn(value, "\n"));
        }
    }
    return NULL;
}

static double number_in(const struct buffer *file, const char *name, struct pool *strings)
{
    const char *value = value_in(file, name, strings);
    return value ? strtod(value, NULL) : 0;
}

/* Not from hwloc, whose version 2.9 does not name the CPU on aarch64. */
static void describe_cpu(struct machine *machine, struct pool *strings)
{
    struct buffer info = {0};
    sysroot_read("/proc/cpuinfo", &info);
    bool is_arm = value_in(&info, "CPU implementer", strings);
    machine->cpu_vendor = value_in(&info, is_arm ? "CPU implementer" : "vendor_id", strings);
    machine->cpu_family =
        (int64_t)number_in(&info, is_arm ? "CPU architecture" : "cpu family", strings);
    machine->cpu_model = (int64_t)number_in(&info, is_arm ? "CPU part" : "model", strings);
    machine->cpu_name = value_in(&info, "model name", strings);
    const struct microarchitecture *known =
        microarchitecture_of(machine->cpu_vendor, machine->cpu_family, machine->cpu_model);
    machine->microarchitecture = known ? known->name : NULL;

    const char *flags = value_in(&info, "flags", strings);
    machine->vector_bits = !flags                      ? 0
                           : strstr(flags, " avx512f") ? 512
                           : strstr(flags, " avx ")    ? 256
                                                       : 128;

    int64_t khz;
    bool has_maximum =
        sysroot_read_number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", &khz);
    machine->frequency_hz =
        has_maximum ? (double)khz * 1e3 : round(number_in(&info, "cpu MHz", strings)) * 1e6;
    buffer_free(&info);
}

static void describe_node(struct machine *machine, hwloc_topology_t topology)
{
    machine->packages = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE);
    machine->cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);
    machine->threads = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
    machine->memory_bytes = (int64_t)hwloc_get_root_obj(topology)->total_memory;
    machine->l1_bytes = cache_bytes(topology, HWLOC_OBJ_L1CACHE);
    machine->l2_bytes = cache_bytes(topology, HWLOC_OBJ_L2CACHE);
    machine->l2_caches = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_L2CACHE);
    machine->l3_bytes = cache_bytes(topology, HWLOC_OBJ_L3CACHE);
}

static int64_t count_covering(hwloc_topology_t topology, hwloc_const_cpuset_t set,
                              hwloc_obj_type_t type)
{
    int64_t count = 0;
    for (hwloc_obj_t at = NULL;
         (at = hwloc_get_next_obj_covering_cpuset_by_type(topology, set, type, at));)
        count++;
    return count;
}

/* The first allowed thread of each core. */
static const char *list_core_cpus(hwloc_topology_t topology, hwloc_const_cpuset_t allowed,
                                  struct pool *strings)
{
    struct buffer list = {0};
    hwloc_bitmap_t own = hwloc_bitmap_alloc();
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_covering_cpuset_by_type(
                                       topology, allowed, HWLOC_OBJ_CORE, core));) {
        hwloc_bitmap_and(own, core->cpuset, allowed);
        buffer_printf(&list, "%s%d", list.size ? "," : "", hwloc_bitmap_first(own));
    }
    hwloc_bitmap_free(own);
    return pool_take(strings, &list);
}

/* The kernel keeps the affinity mask within the cpuset, so the mask alone tells. */
static void describe_allocation(struct machine *machine, hwloc_topology_t topology,
                                struct pool *strings)
{
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    struct buffer status = {0};
    sysroot_read("/proc/self/status", &status);
    const char *list = value_in(&status, "Cpus_allowed_list", strings);
    buffer_free(&status);
    hwloc_bitmap_list_sscanf(allowed, list ? list : "");
    if (hwloc_bitmap_iszero(allowed))
        hwloc_bitmap_fill(allowed);
    hwloc_bitmap_and(allowed, allowed, hwloc_topology_get_topology_cpuset(topology));
    machine->allowed_threads = hwloc_bitmap_weight(allowed);
    machine->allowed_cores = count_covering(topology, allowed, HWLOC_OBJ_CORE);
    machine->allowed_l3_caches = count_covering(topology, allowed, HWLOC_OBJ_L3CACHE);
    machine->allowed_numa_nodes = count_covering(topology, allowed, HWLOC_OBJ_NUMANODE);
    machine->core_cpus = list_core_cpus(topology, allowed, strings);
    hwloc_bitmap_free(allowed);
}

void machine_describe(struct machine *machine, struct pool *strings)
{
    struct utsname system = {0};
    uname(&system);
    struct cgroup_limits limits = cgroup_limits();
    *machine = (struct machine){
        .host = pool_add(strings, system.nodename),
        .architecture = pool_add(strings, system.machine),
        .cpu_quota = limits.cpus,
        .memory_limit_bytes = limits.memory_bytes,
    };
    describe_cpu(machine, strings);
    hwloc_topology_t topology = load_topology(strings);
    if (topology) {
        describe_node(machine, topology);
        describe_allocation(machine, topology, strings);
        hwloc_topology_destroy(topology);
    }
}
