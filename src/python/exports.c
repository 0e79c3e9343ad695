#include "python/exports.h"

#include <elf.h>
#include <unistd.h>

#include "base/text.h"
#include "process/procfs.h"
#include "wire/python.h"

enum {
    MOST_SEGMENTS = 64,
    MOST_DYNAMIC_ENTRIES = 1024,
    LONGEST_CHAIN = 256,
    LONGEST_NAME = 64,
};

/* The dynamic loader relocates these in place, unless it is musl's or has not got there yet. */
static uint64_t relocated(uint64_t address, uint64_t bias)
{
    return address < bias ? address + bias : address;
}

static void read_dynamic_section(struct image *image, struct remote *remote, uint64_t address)
{
    Elf64_Dyn entry;
    for (size_t i = 0; i < MOST_DYNAMIC_ENTRIES &&
                       remote_read(remote, address + i * sizeof entry, &entry, sizeof entry) &&
                       entry.d_tag != DT_NULL;
         i++) {
        if (entry.d_tag == DT_SYMTAB)
            image->symbols = relocated(entry.d_un.d_ptr, image->bias);
        else if (entry.d_tag == DT_STRTAB)
            image->names = relocated(entry.d_un.d_ptr, image->bias);
        else if (entry.d_tag == DT_GNU_HASH)
            image->hash_table = relocated(entry.d_un.d_ptr, image->bias);
    }
}

static struct image image_at(struct remote *remote, uint64_t start)
{
    struct image image = {0};
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    uint64_t dynamic = 0;
    if (!remote_read(remote, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return image;
    for (size_t i = 0; i < header.e_phnum && i < MOST_SEGMENTS; i++) {
        if (!remote_read(remote, start + header.e_phoff + i * sizeof segment, &segment,
                         sizeof segment))
            return image;
        if (segment.p_type == PT_LOAD && segment.p_offset == 0)
            image.bias = start - segment.p_vaddr;
        dynamic = segment.p_type == PT_DYNAMIC ? segment.p_vaddr : dynamic;
    }
    if (dynamic)
        read_dynamic_section(&image, remote, image.bias + dynamic);
    return image;
}

struct exports exports_of(pid_t tid, struct remote *remote)
{
    struct exports exports = {0};
    struct buffer listing = {0};
    struct path program = {""};
    struct maps_line map;
    if (readlink(path_of("/proc/%d/exe", tid).text, program.text, PATH_MAX) > 0)
        proc_read_all(tid, "maps", &listing);
    for (char *rest = listing.data; proc_next_mapping(&rest, &map);) {
        if (map.offset || !map.inode || exports.count == MOST_IMAGES)
            continue;
        bool is_program = text_equal(map.path, program.text);
        exports.has_other_python |= text_matches_any(path_base(map.path), OTHER_PYTHON_FILES);
        if (!is_program && !text_matches_any(path_base(map.path), PYTHON_FILES))
            continue;
        struct image image = image_at(remote, map.start);
        if (!image.hash_table)
            continue;
        size_t place = is_program ? 0 : exports.count;
        exports.images[exports.count++] = exports.images[place];
        exports.images[place] = image;
    }
    buffer_free(&listing);
    return exports;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    while (*name)
        hash = hash * 33 + (uint8_t)*name++;
    return hash;
}

static struct exported defined_in(const struct image *image, struct remote *remote,
                                  const char *name)
{
    struct {
        uint32_t buckets, first_symbol, bloom_words, bloom_shift;
    } table;
    if (!remote_read(remote, image->hash_table, &table, sizeof table) || !table.buckets)
        return (struct exported){0};
    uint64_t buckets = image->hash_table + sizeof table + table.bloom_words * sizeof(uint64_t),
             chains = buckets + table.buckets * sizeof(uint32_t), hash = gnu_hash(name),
             first = remote_number(remote, buckets + hash % table.buckets * sizeof(uint32_t),
                                   sizeof(uint32_t));
    for (uint64_t index = first; first && index < first + LONGEST_CHAIN; index++) {
        uint64_t link = remote_number(
            remote, chains + (index - table.first_symbol) * sizeof(uint32_t), sizeof(uint32_t));
        Elf64_Sym symbol;
        char found[LONGEST_NAME] = "";
        if ((link | 1) == (hash | 1) &&
            remote_read(remote, image->symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
            symbol.st_shndx != SHN_UNDEF &&
            remote_read(remote, image->names + symbol.st_name, found,
                        strnlen(name, sizeof found - 2) + 1) &&
            text_equal(found, name))
            return (struct exported){image->bias + symbol.st_value, symbol.st_size};
        if (link & 1) /* the last of its chain */
            break;
    }
    return (struct exported){0};
}

struct exported export_named(const struct exports *exports, struct remote *remote, const char *name)
{
    struct exported found = {0};
    for (size_t i = 0; i < exports->count && !found.address; i++)
        found = defined_in(&exports->images[i], remote, name);
    return found;
}
