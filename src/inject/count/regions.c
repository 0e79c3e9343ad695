#include "inject/count/regions.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "inject/host/host.h"

enum {
    MOST_REGIONS = 128,
    MOST_BANS = 256,
    MARK_BYTES = 1024, /* of a file's start, where its build ID lies */
    /* Generated code has no build ID, so all of it is compared, a stretch at a time. */
    MOST_STRETCHES = 16,
    STRETCH_BYTES = 16384,
};

/* The only form of .eh_frame_hdr that linkers write: a sorted table of offsets from its start. */
struct frame_index {
    uint8_t form[4];
    int32_t frames;
    uint32_t count;
    struct {
        int32_t code, description;
    } entries[];
};
static const uint8_t frame_index_form[] = {1, 0x1b, 0x03, 0x3b};

struct region {
    uint64_t start, end;
    uint64_t image_start, image_end; /* 0 if it may not be copied */
    const struct frame_index *index;
    const char *generated; /* its bytes as they were, or NULL for a file */
    union mark {
        Elf64_Ehdr header;
        char bytes[MARK_BYTES];
    } mark;
};

struct span {
    uint64_t start, end;
};

static struct region regions[MOST_REGIONS];
static _Atomic size_t region_count, ban_count, openings;
static struct span bans[MOST_BANS];
static char stretches[MOST_STRETCHES][STRETCH_BYTES];
static size_t stretch_count;

struct search {
    uint64_t address;
    uint64_t header, header_inode; /* of the last mapping that begins a file */
    struct region found;
    bool is_anonymous; /* and executable, private and not writable */
};

/* MPI does next to no arithmetic, and a delay in it holds up other ranks too. */
static bool is_mpi(const char *line, size_t length)
{
    static const char *const names[] = {"/libmpi.",   "/libmpi_", "/libmpich", "/libopen-",
                                        "/mca_",      "/libucp.", "/libucs.",  "/libuct",
                                        "/libfabric", "/libpmi",  "/libfirn-"};
    const char *base = memrchr(line, '/', length);
    for (size_t i = 0; base && i < COUNT_OF(names); i++)
        if (strncmp(base, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

static void consider_mapping(void *context, const char *line, size_t length)
{
    struct search *search = context;
    char *rest;
    uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
    const char *permissions = rest + 1;
    uint64_t offset = strtoull(permissions + 5, &rest, 16);
    uint64_t inode = strtoull(strchr(rest + 1, ' '), NULL, 10);
    bool is_image = inode || memmem(line, length, "[vdso]", 6);
    if (offset == 0 && is_image && permissions[0] == 'r' &&
        (inode != search->header_inode || memcmp(permissions, "r-xp", 4) != 0 || !inode)) {
        search->header = start;
        search->header_inode = inode;
    }
    if (search->address < start || search->address >= end)
        return;
    search->found = (struct region){start, end};
    search->is_anonymous = !is_image && memcmp(permissions, "r-xp", 4) == 0;
    if (is_image && memcmp(permissions, "r-xp", 4) == 0 && inode == search->header_inode &&
        !is_mpi(line, length))
        search->found.image_start = search->header;
}

/* Valid until the next call. */
static struct search *search_mappings(uint64_t address)
{
    static char text[MAPS_LINE_BYTES];
    static struct search search;
    memset(&search, 0, sizeof search);
    search.address = address;
    maps_visit(text, consider_mapping, &search);
    return &search;
}

/* The kernel does the reading, and fails where we would fault. */
static bool read_safely(void *to, const struct iovec *from, size_t count, size_t size)
{
    struct iovec local = {to, size};
    return raw_syscall(SYS_process_vm_readv, raw_syscall(SYS_gettid), &local, 1L, from, count,
                       0L) == (long)size;
}

bool region_read(void *to, uint64_t address, size_t size)
{
    return read_safely(to, &(struct iovec){(void *)address, size}, 1, size);
}

static bool read_image(struct region *region)
{
    const Elf64_Ehdr *header = &region->mark.header;
    if (!region_read(&region->mark, region->image_start, MARK_BYTES) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > (uint64_t)getpagesize())
        return false;
    const Elf64_Phdr *segments = (const void *)(region->image_start + header->e_phoff);
    uint64_t bias = 0, index = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && !region->image_end)
            bias = region->image_start - (segment->p_vaddr - segment->p_offset);
        if (segment->p_type == PT_LOAD)
            region->image_end = bias + segment->p_vaddr + segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            index = segment->p_vaddr;
    }
    uint8_t form[sizeof frame_index_form];
    if (index && region_read(form, bias + index, sizeof form) &&
        memcmp(form, frame_index_form, sizeof form) == 0)
        region->index = (const void *)(bias + index);
    return region->end <= region->image_end + (uint64_t)getpagesize();
}

static bool is_only_thread(void)
{
    struct stat tasks = {0}; /* a directory has two links, and one more for each that it holds */
    return raw_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) == 0 &&
           tasks.st_nlink == 3;
}

/* Narrows the region to the stretch around the address, and keeps its bytes. */
static void take_generated(struct region *region, uint64_t address)
{
    if (stretch_count == MOST_STRETCHES || !is_only_thread())
        return;
    uint64_t start = address / STRETCH_BYTES * STRETCH_BYTES, end = start + STRETCH_BYTES;
    region->start = start > region->start ? start : region->start;
    region->end = end < region->end ? end : region->end;
    if (!region_read(stretches[stretch_count], region->start, region->end - region->start))
        return;
    region->generated = stretches[stretch_count++];
    region->image_start = region->start;
    region->image_end = region->end;
}

static const struct region *region_around(uint64_t address)
{
    for (const struct region *region = regions; region < regions + region_count; region++)
        if (address >= region->start && address < region->end)
            return region;
    if (region_count == MOST_REGIONS)
        return NULL;
    size_t openings_before = openings;
    struct search *search = search_mappings(address);
    struct region *found = &search->found;
    if (!found->end)
        return NULL;
    bool is_ours = (uint64_t)region_around >= found->start && (uint64_t)region_around < found->end;
    if (is_ours || !found->image_start || !read_image(found))
        found->image_start = 0;
    if (search->is_anonymous)
        take_generated(found, address);
    regions[region_count] = *found;
    region_count++;
    if (openings == openings_before)
        return &regions[region_count - 1];
    region_count--; /* what was read may be out of date */
    return NULL;
}

static void narrow(struct extent *extent, uint64_t address, uint64_t boundary)
{
    if (boundary <= address && boundary > extent->start)
        extent->start = boundary;
    if (boundary > address && boundary < extent->end)
        extent->end = boundary;
}

static void narrow_to_function(struct extent *extent, uint64_t address,
                               const struct frame_index *index)
{
    uint64_t base = (uint64_t)index;
    size_t after = 0;
    for (size_t end = index->count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (base + (uint64_t)index->entries[middle].code <= address)
            after = middle + 1;
        else
            end = middle;
    }
    if (after < index->count)
        narrow(extent, address, base + (uint64_t)index->entries[after].code);
    if (!after)
        return;
    uint64_t start = base + (uint64_t)index->entries[after - 1].code;
    narrow(extent, address, start);
    /* A description has its length and its parent first, then the code's start and size. */
    uint64_t range_at = base + (uint64_t)index->entries[after - 1].description + 8;
    int32_t range[2];
    memcpy(range, (const void *)range_at, sizeof range);
    if (range_at + (uint64_t)range[0] != start)
        return;
    narrow(extent, address, start + (uint32_t)range[1]);
    extent->is_function = extent->start == start;
}

bool region_extent(uint64_t address, struct extent *extent)
{
    const struct region *region = region_around(address);
    if (!region || !region->image_start || ban_count > MOST_BANS)
        return false;
    *extent =
        (struct extent){region->start, region->end, false, region->image_start, region->image_end};
    if (region->index)
        narrow_to_function(extent, address, region->index);
    for (const struct span *ban = bans; ban < bans + ban_count && ban < bans + MOST_BANS; ban++)
        if (ban->start < extent->end && ban->end > extent->start)
            return false;
    return true;
}

void regions_forget(void)
{
    region_count = stretch_count = 0;
}

/* Only a system call can change such code. The process has one thread, and that leaves the copy
 * before it makes any. */
static bool generated_code_holds(void)
{
    static char now[STRETCH_BYTES];
    const struct search *mapping = NULL;
    for (const struct region *region = regions; region < regions + region_count; region++) {
        size_t size = region->end - region->start;
        if (!region->generated)
            continue;
        if (!mapping || region->start < mapping->found.start || region->start >= mapping->found.end)
            mapping = search_mappings(region->start);
        if (!mapping->is_anonymous || region->end > mapping->found.end ||
            !region_read(now, region->start, size) || memcmp(now, region->generated, size) != 0)
            return false;
    }
    return !mapping || is_only_thread();
}

static bool is_file(const struct region *region)
{
    return region->image_start && !region->generated;
}

bool regions_hold(void)
{
    static struct iovec places[MOST_REGIONS];
    static union mark marks[MOST_REGIONS];
    size_t count = 0;
    for (const struct region *region = regions; region < regions + region_count; region++)
        if (is_file(region))
            places[count++] = (struct iovec){(void *)region->image_start, sizeof *marks};
    if (count && !read_safely(marks, places, count, count * sizeof *marks))
        return false;
    const union mark *mark = marks;
    for (const struct region *region = regions; region < regions + region_count; region++)
        if (is_file(region) && memcmp(mark++->bytes, region->mark.bytes, MARK_BYTES) != 0)
            return false;
    return region_count < MOST_REGIONS && generated_code_holds();
}

void regions_note_opening(void)
{
    openings++;
}

bool regions_overlap(uint64_t start, size_t size)
{
    for (const struct region *region = regions; region < regions + region_count; region++)
        if (is_file(region) && region->start < start + size && region->end > start)
            return true;
    return false;
}

void regions_ban(uint64_t start, size_t size)
{
    uint64_t last_in_page = (uint64_t)getpagesize() - 1;
    struct span span = {start, (start + size + last_in_page) & ~last_in_page};
    for (const struct span *ban = bans; ban < bans + ban_count && ban < bans + MOST_BANS; ban++)
        if (ban->start <= span.start && ban->end >= span.end)
            return;
    size_t slot = ban_count++;
    if (slot < MOST_BANS)
        bans[slot] = span;
}
