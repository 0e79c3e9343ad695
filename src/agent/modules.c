#include "agent/modules.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/text.h"
#include "process/procfs.h"
#include "symbols/frame_pointer.h"
#include "wire/agent_link.h"
#include "wire/python.h"

enum {
    MAX_HELD_FILES = 1000, /* past this, files are opened again when a sample lands in them */
    MOST_MODULES = 20000,  /* a Python program may compile ever new "files" */
};

struct module {
    int64_t id;
    struct module_record record;
    struct binary *binary;
    struct unwind_table *unwind_table;
    struct frame_finder *frame_finder; /* opened when first needed */
    bool tried_to_open, was_read;
    bool is_injected, is_decoder, is_python, is_under_python, on_nfs, was_sampled, is_mapped;
};

struct known_file {
    struct file_key {
        const char *path; /* pooled */
        uint64_t inode;
    } key;
    struct module *module;
};

struct modules {
    struct journal_writer *journal;
    ARRAY(struct module *) all;
    struct map known; /* struct known_file */
    struct pool strings;
    size_t held_count;
    int64_t launch_wall_ns;
};

struct modules *modules_new(struct journal_writer *journal)
{
    struct modules *modules = memory_new(1, sizeof *modules);
    modules->journal = journal;
    modules->known = MAP_OF(struct known_file);
    modules->launch_wall_ns = clock_ns(CLOCK_REALTIME_COARSE);
    return modules;
}

static void let_go(struct modules *modules, struct module *module)
{
    frame_finder_close(module->frame_finder);
    unwind_table_close(module->unwind_table);
    binary_close(module->binary);
    if (module->record.held_fd) {
        close((int)module->record.held_fd);
        modules->held_count--;
    }
    module->frame_finder = NULL;
    module->unwind_table = NULL;
    module->binary = NULL;
    module->record.held_fd = 0;
    module->tried_to_open = module->was_read = false;
}

void modules_free(struct modules *modules)
{
    array_each (module, &modules->all) {
        let_go(modules, *module);
        free(*module);
    }
    array_free(&modules->all);
    map_free(&modules->known);
    pool_free(&modules->strings);
    free(modules);
}

static struct module *add_module(struct modules *modules, struct module_record record)
{
    struct module *module = memory_new(1, sizeof *module);
    *module = (struct module){.id = (int64_t)modules->all.count, .record = record};
    const char *name = path_base(record.path);
    module->is_injected = text_matches_any(name, COUNTING_LIBRARY " " TIMER_LIBRARY);
    module->is_decoder = text_starts_with(name, "libZydis.so");
    module->is_python = text_matches_any(name, PYTHON_FILES);
    module->is_under_python =
        module->is_python || record.kind == MODULE_VDSO ||
        text_matches_any(name, "libc.so* libc-2* libm.so* libm-2* libpthread*");
    *array_push(&modules->all) = module;
    journal_add(modules->journal, &(struct record){.type = RECORD_MODULE, .module = record});
    return module;
}

static struct known_file *look_up(struct modules *modules, const char *path, uint64_t inode)
{
    struct file_key key = {pool_add(&modules->strings, path), inode};
    return map_add(&modules->known, &key, NULL);
}

static struct module *fileless_module(struct modules *modules, enum module_kind kind,
                                      const char *name)
{
    struct known_file *known = look_up(modules, name, 0);
    if (!known->module)
        known->module =
            add_module(modules, (struct module_record){.kind = kind,
                                                       .path = known->key.path,
                                                       .build_id = "",
                                                       .mtime_ns = modules->launch_wall_ns});
    return known->module;
}

struct module *modules_special(struct modules *modules, enum module_kind kind)
{
    return fileless_module(modules, kind, kind == MODULE_KERNEL ? "[kernel]" : "[unknown]");
}

struct module *modules_for_python(struct modules *modules, const char *path)
{
    bool has_room =
        modules->all.count < MOST_MODULES ||
        map_find(&modules->known, &(struct file_key){pool_find(&modules->strings, path)});
    return fileless_module(modules, MODULE_PYTHON, has_room ? path : "[many files]");
}

/* The inode's number is not enough: a file can be rewritten in place, and numbers are reused. */
static bool is_mapped_file(const struct stat *status, const struct map_event *map)
{
    int64_t wall_ns = clock_ns(CLOCK_REALTIME), changed_ns = timespec_ns(status->st_ctim);
    bool changed_since = status->st_nlink > 0 && changed_ns > wall_ns - (now_ns() - map->seen_ns) &&
                         changed_ns <= wall_ns; /* later than now: a file server's clock is ahead */
    /* overlayfs puts the number of the layer into the high bits. */
    return (uint32_t)status->st_ino == (uint32_t)map->inode && !changed_since;
}

static int open_mapped_file(int32_t pid, const struct map_event *map, const char *path,
                            struct stat *status)
{
    const struct path routes[] = {
        path_of("/proc/%d/root%s", pid, path),
        path_of("%s", path),
        path_of("/proc/%d/exe", pid),
        path_of("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, map->start, map->end),
    };
    struct error ignored;
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (stat(routes[i].text, status) == 0 && is_mapped_file(status, map))
            return file_open(routes[i].text, 0, &ignored);
    return -1;
}

static struct path route_to(const struct module_record *record)
{
    return record->held_fd ? path_of("/proc/self/fd/%d", (int)record->held_fd)
                           : path_of("%s", record->path);
}

static bool is_unchanged(const struct module_record *record)
{
    struct stat status;
    return stat(route_to(record).text, &status) == 0 && status.st_size == record->size &&
           timespec_ns(status.st_mtim) == record->mtime_ns;
}

static struct module *file_module(struct modules *modules, int32_t pid, const struct map_event *map)
{
    size_t length = proc_path_length(map->path);
    struct known_file *known =
        look_up(modules, pool_add_bytes(&modules->strings, map->path, length), map->inode);
    if (known->module && is_unchanged(&known->module->record))
        return known->module;

    struct module_record record = {.kind = MODULE_FILE, .path = known->key.path, .build_id = ""};
    struct stat status;
    int fd = open_mapped_file(pid, map, record.path, &status);
    if (fd < 0 && known->module && !known->module->record.size)
        return known->module; /* still out of reach */
    if (fd >= 0) {
        record.size = status.st_size;
        record.mtime_ns = timespec_ns(status.st_mtim);
        record.held_fd = fd;
        struct error ignored;
        struct binary *binary = binary_open(route_to(&record).text, &ignored);
        if (binary)
            record.build_id = pool_add(&modules->strings, binary_build_id(binary));
        binary_close(binary);
        modules->held_count++;
    }
    struct module *module = known->module = add_module(modules, record);
    struct statfs file_system;
    module->on_nfs =
        fd >= 0 && fstatfs(fd, &file_system) == 0 && file_system.f_type == NFS_SUPER_MAGIC;
    if (modules->held_count > MAX_HELD_FILES)
        let_go(modules, module);
    return module;
}

struct module *modules_for_mapping(struct modules *modules, int32_t pid,
                                   const struct map_event *map)
{
    if (text_equal(map->path, "[vdso]") || text_equal(map->path, "[vsyscall]"))
        return fileless_module(modules, MODULE_VDSO, "[vdso]");
    if (map->path[0] != '/' ||
        text_matches_any(map->path, "//anon* /memfd:* /dev/zero* /anon_huge*"))
        return fileless_module(modules, MODULE_GENERATED, path_of("/tmp/perf-%d.map", pid).text);
    return file_module(modules, pid, map);
}

static bool is_at_its_path(const struct module *module)
{
    struct module_record by_path = module->record;
    by_path.held_fd = 0;
    return is_unchanged(&by_path);
}

static bool is_open(const struct module *module)
{
    return module->record.held_fd || module->binary;
}

void modules_end_round(struct modules *modules)
{
    array_each (module, &modules->all)
        if ((*module)->on_nfs && is_open(*module))
            let_go(modules, *module);
}

void module_mark_mapped(struct module *module)
{
    module->is_mapped = true;
}

void modules_tidy(struct modules *modules)
{
    array_each (entry, &modules->all) {
        struct module *module = *entry;
        if (is_open(module) && !module->is_mapped &&
            (!module->was_sampled || is_at_its_path(module)))
            let_go(modules, module);
        if (module->was_read)
            binary_shed_pages(module->binary);
        module->was_read = module->is_mapped = false;
    }
}

int64_t module_sampled(struct module *module)
{
    module->was_sampled = true;
    return module->id;
}

bool module_is_firns(const struct module *module, bool counts_flops)
{
    return module->is_injected || (module->is_decoder && counts_flops);
}

bool module_is_python(const struct module *module)
{
    return module->is_python;
}

bool module_is_under_python(const struct module *module)
{
    return module->is_under_python;
}

enum module_kind module_kind(const struct module *module)
{
    return (enum module_kind)module->record.kind;
}

static void open_unwind_table(struct module *module)
{
    struct error ignored;
    module->tried_to_open = true;
    if (module->record.kind == MODULE_VDSO)
        module->binary = binary_open_vdso();
    else if (module->record.kind == MODULE_FILE && is_unchanged(&module->record))
        module->binary = binary_open(route_to(&module->record).text, &ignored);
    if (module->binary)
        module->unwind_table = unwind_table_open(module->binary);
}

/* Reading a mapped file that has since been truncated raises SIGBUS. */
static bool begin_reading(struct module *module)
{
    if (module->record.kind != MODULE_FILE)
        return true;
    if (!binary_is(module->binary, module->record.size, module->record.mtime_ns))
        return false;
    module->was_read = true;
    return true;
}

const struct binary *modules_binary(struct modules *modules, int64_t id)
{
    struct module *module = modules->all.items[id];
    if (!module->tried_to_open)
        open_unwind_table(module);
    bool is_file = module->record.kind == MODULE_FILE && module->binary;
    return is_file && begin_reading(module) ? module->binary : NULL;
}

enum unwind_result module_unwind(struct module *module, uint64_t offset, struct unwind_frame *frame)
{
    if (!module->tried_to_open)
        open_unwind_table(module);
    uint64_t address;
    if (!module->unwind_table || !binary_address_at(module->binary, offset, &address))
        return UNWIND_CUT;
    if (!unwind_table_remembers(module->unwind_table, address) && !begin_reading(module))
        return UNWIND_CUT;
    enum unwind_result result = unwind_step(module->unwind_table, address, frame);
    if (result != UNWIND_CUT || !frame_lacks_pointer(module->unwind_table, address, frame) ||
        !begin_reading(module))
        return result;
    if (!module->frame_finder)
        module->frame_finder = frame_finder_open(module->binary, module->unwind_table);
    return frame_finder_step(module->frame_finder, address, frame);
}
