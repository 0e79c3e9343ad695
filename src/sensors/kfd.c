#include "sensors/kfd.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/sysroot.h"

/* 0 if it is missing. A double could not hold a unique_id. */
static uint64_t property(const struct buffer *properties, const char *name)
{
    const char *at = strstr(buffer_text(properties), name);
    return at ? strtoull(at + strlen(name), NULL, 10) : 0;
}

static struct kfd_node describe(const char *folder, const struct buffer *properties,
                                struct pool *strings)
{
    /* A partition's number takes the place of the PCI function. */
    uint64_t location = property(properties, "\nlocation_id "),
             serial = property(properties, "\nunique_id ");
    return (struct kfd_node){
        pool_printf(strings, "renderD%" PRIu64, property(properties, "\ndrm_render_minor ")),
        pool_printf(strings, "%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64,
                    property(properties, "\ndomain "), location >> 8 & 0xff, location >> 3 & 0x1f),
        serial ? pool_printf(strings, "GPU-%016" PRIx64, serial) : NULL,
        pool_printf(strings, "vram_%.0f", files_number(folder, "gpu_id")),
    };
}

/* ROCm passes over a GPU that a cgroup hides, whose files then cannot be read, and over one whose
 * device a container lacks. */
kfd_node_list kfd_nodes(struct pool *strings)
{
    kfd_node_list nodes = {0};
    struct buffer properties = {0};
    file_list folders = files_matching(KFD "/topology/nodes/*", strings);
    bool has_devices = files_exist("/dev", "dri");
    array_each (folder, &folders) {
        if (!sysroot_read(path_join(*folder, "properties").text, &properties) ||
            !property(&properties, "\nsimd_count "))
            continue;
        struct kfd_node node = describe(*folder, &properties, strings);
        if (!has_devices || files_exist("/dev/dri", node.render_node))
            *array_push(&nodes) = node;
    }
    array_free(&folders);
    buffer_free(&properties);
    return nodes;
}
