/* What the dynamic loader can tell: which MPI this process runs, and where an address lies. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "inject/mpi/layer.h"

static struct link_map *object_at(const void *address)
{
    Dl_info info;
    struct link_map *object = NULL;
    return address && dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

bool library_is_ours(const void *address)
{
    return object_at(address) == object_at(functions);
}

void *library_handle(const void *address)
{
    const struct link_map *object = object_at(address);
    return object && *object->l_name ? dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

struct nth_name {
    int left;
    char name[PATH_MAX];
};

/* Copies the name, as dlopen may not be called while the loader's list is held. */
static int take_nth_name(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct nth_name *wanted = context;
    return wanted->left-- == 0 &&
           snprintf(wanted->name, sizeof wanted->name, "%s", object->dlpi_name) >= 0;
}

/* In an object and in what it links to. The handle is kept if the address is, to be remembered. */
static struct definition find_in(const char *object, const char *name)
{
    void *handle = *object ? dlopen(object, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = handle ? dlsym(handle, name) : NULL;
    if (found && !library_is_ours(found))
        return (struct definition){found, .is_mpi = dlsym(handle, MARK_OF_MPI)};
    if (handle)
        dlclose(handle);
    return (struct definition){0};
}

/* For a caller that links to none, such as a foreign-function interface. */
static struct definition find_anywhere(const char *name)
{
    struct definition best = {0};
    for (int index = 1; !best.is_mpi; index++) {
        struct nth_name object = {.left = index};
        if (!dl_iterate_phdr(take_nth_name, &object))
            break;
        struct definition found = find_in(object.name, name);
        best = found.address ? found : best;
    }
    return best;
}

struct definition library_symbol(const char *name, const void *caller)
{
    int saved_errno = errno;
    struct definition found = {dlsym(RTLD_NEXT, name), dlsym(RTLD_NEXT, MARK_OF_MPI),
                               .is_global = true};
    /* A plug-in, such as mpi4py, may have loaded MPI for itself alone. */
    const struct link_map *object = found.address ? NULL : object_at(caller);
    if (object)
        found = find_in(object->l_name, name);
    if (!found.address)
        found = find_anywhere(name);
    dlerror();
    errno = saved_errno;
    return found;
}

static const char *soname_of(const struct link_map *object)
{
    uintptr_t strings = 0, name = 0;
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
        else if (entry->d_tag == DT_SONAME)
            name = entry->d_un.d_val;
    }
    /* The loader relocates these in place, unless the section is read-only. */
    return name ? (const char *)(strings + name + (strings < object->l_addr ? object->l_addr : 0))
                : "";
}

const struct adapter *library_adapter(void)
{
    void *mark = library_symbol(MARK_OF_MPI, NULL).address;
    const struct link_map *library = object_at(mark);
    const char *soname = library ? soname_of(library) : "";
    const char *rest = getenv(ADAPTERS_VARIABLE);
    const struct adapter *found = NULL;
    while (*soname && rest && *rest && !found) {
        char path[PATH_MAX];
        int length = (int)strcspn(rest, ":");
        snprintf(path, sizeof path, "%.*s/" ADAPTER_PREFIX "%s", length, rest, soname);
        rest += length + (rest[length] == ':');
        void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (handle && dlsym(handle, MARK_OF_MPI) == mark) /* the MPI that it was linked to */
            found = dlsym(handle, ADAPTER_SYMBOL);
        else if (handle)
            dlclose(handle);
    }
    if (!found)
        stats_complain("no adapter fits the MPI library '%s', so bytes and peers are unknown",
                       library ? library->l_name : "");
    dlerror();
    return found;
}

const Elf64_Phdr *library_segment(const struct dl_phdr_info *object, uint32_t type, word address)
{
    for (const Elf64_Phdr *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
         at++)
        if (at->p_type == type && address - object->dlpi_addr - at->p_vaddr < at->p_memsz)
            return at;
    return NULL;
}

struct search {
    uintptr_t address;
    int64_t offset;
    const char *name;
};

static int find_segment(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    const Elf64_Phdr *segment = library_segment(object, PT_LOAD, search->address);
    if (!segment)
        return 0;
    search->offset =
        (int64_t)(segment->p_offset + search->address - object->dlpi_addr - segment->p_vaddr);
    search->name = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
    return 1;
}

static int add_object(const char *name)
{
    struct mpi_object *object = &stats->objects[stats->object_count];
    struct stat status = {0};
    if (!realpath(name, object->path) ||
        raw_syscall(SYS_newfstatat, AT_FDCWD, name, &status, 0) < 0)
        return NO_OBJECT;
    object->inode = status.st_ino;
    object->seen_ns = monotonic_ns();
    return (int)stats->object_count++;
}

void library_locate(const void *address, struct mpi_site *site)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t name_hashes[MOST_MPI_OBJECTS];
    struct search search = {.address = (uintptr_t)address};
    if (!dl_iterate_phdr(find_segment, &search))
        return;
    uint64_t hash = hash_name(search.name);
    pthread_mutex_lock(&lock);
    uint32_t index = 0;
    while (index < stats->object_count && name_hashes[index] != hash)
        index++;
    if (index < MOST_MPI_OBJECTS) {
        name_hashes[index] = hash;
        site->object = index < stats->object_count ? (int)index : add_object(search.name);
        site->offset = search.offset;
    }
    pthread_mutex_unlock(&lock);
}
