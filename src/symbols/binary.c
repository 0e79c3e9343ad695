#include "symbols/binary.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

static const char *const plt_sections[] = {".plt", ".plt.sec", ".plt.got"};

struct binary {
    int fd;
    Elf *elf;
    ARRAY(GElf_Phdr) segments;
    struct buffer build_id;
    struct extent plts[COUNT_OF(plt_sections)];
};

static bool read_headers(struct binary *binary)
{
    size_t count;
    if (elf_kind(binary->elf) != ELF_K_ELF || elf_getphdrnum(binary->elf, &count) < 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!gelf_getphdr(binary->elf, (int)i, array_push(&binary->segments)))
            return false;
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(binary->elf, &id);
    if (size > 0)
        text_add_hex(&binary->build_id, id, (size_t)size);
    for (size_t i = 0; i < COUNT_OF(plt_sections); i++) {
        Elf_Scn *section = binary_section(binary, plt_sections[i]);
        GElf_Shdr header;
        if (section && gelf_getshdr(section, &header))
            binary->plts[i] = (struct extent){header.sh_addr, header.sh_size};
    }
    return true;
}

static struct binary *binary_new(int fd)
{
    elf_version(EV_CURRENT);
    struct binary *binary = memory_new(1, sizeof *binary);
    binary->fd = fd;
    return binary;
}

struct binary *binary_open(const char *path, struct error *err)
{
    int fd = file_open(path, 0, err);
    if (fd < 0)
        return NULL;
    struct binary *binary = binary_new(fd);
    binary->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (!read_headers(binary)) {
        error_set(err, "'%s' is not an ELF file", path);
        binary_close(binary);
        return NULL;
    }
    return binary;
}

struct binary *binary_open_vdso(void)
{
    Elf64_Ehdr *image = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return NULL;
    struct binary *binary = binary_new(-1);
    binary->elf =
        elf_memory((char *)image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize);
    if (!read_headers(binary)) {
        binary_close(binary);
        return NULL;
    }
    return binary;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    elf_end(binary->elf);
    if (binary->fd >= 0)
        close(binary->fd);
    array_free(&binary->segments);
    buffer_free(&binary->build_id);
    free(binary);
}

Elf *binary_elf(const struct binary *binary)
{
    return binary->elf;
}

const char *binary_build_id(const struct binary *binary)
{
    return buffer_text(&binary->build_id);
}

bool binary_is(const struct binary *binary, int64_t size, int64_t mtime_ns)
{
    struct stat status;
    return fstat(binary->fd, &status) == 0 && status.st_size == size &&
           timespec_ns(status.st_mtim) == mtime_ns;
}

int64_t binary_mtime_ns(const struct binary *binary)
{
    struct stat status;
    return fstat(binary->fd, &status) == 0 ? timespec_ns(status.st_mtim) : 0;
}

static const GElf_Phdr *find_segment(const struct binary *binary, uint32_t type)
{
    array_each (segment, &binary->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

bool binary_is_static(const struct binary *binary)
{
    return !find_segment(binary, PT_INTERP);
}

const char *binary_needed(const struct binary *binary, const char *patterns)
{
    Elf_Scn *section = binary_section(binary, ".dynamic");
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Shdr header;
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getshdr(section, &header) && gelf_getdyn(data, i, &entry); i++) {
        const char *name = entry.d_tag == DT_NEEDED
                               ? elf_strptr(binary->elf, header.sh_link, entry.d_un.d_val)
                               : NULL;
        if (name && text_matches_any(name, patterns))
            return name;
    }
    return NULL;
}

bool binary_refers_weakly(const struct binary *binary, const char *patterns)
{
    Elf_Scn *section = binary_section(binary, ".dynsym");
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Shdr header;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getshdr(section, &header) && gelf_getsym(data, i, &symbol); i++) {
        bool is_weak = symbol.st_shndx == SHN_UNDEF && GELF_ST_BIND(symbol.st_info) == STB_WEAK;
        const char *name = is_weak ? elf_strptr(binary->elf, header.sh_link, symbol.st_name) : NULL;
        if (name && text_matches_any(name, patterns))
            return true;
    }
    return false;
}

bool binary_is_x86_64(const struct binary *binary)
{
    GElf_Ehdr header;
    return gelf_getehdr(binary->elf, &header) && header.e_machine == EM_X86_64;
}

Elf_Scn *binary_section(const struct binary *binary, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(binary->elf, &names) < 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            text_equal(elf_strptr(binary->elf, names, header.sh_name), name))
            return section;
    }
    return NULL;
}

bool binary_address_at(const struct binary *binary, uint64_t offset, uint64_t *address)
{
    array_each (segment, &binary->segments) {
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

/* The segment that loads this address from the file, or NULL. */
static const GElf_Phdr *segment_at(const struct binary *binary, uint64_t address)
{
    array_each (segment, &binary->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    const GElf_Phdr *segment = segment_at(binary, address);
    if (segment)
        *offset = address - segment->p_vaddr + segment->p_offset;
    return segment;
}

struct cursor binary_bytes_from(const struct binary *binary, uint64_t address)
{
    size_t size = 0;
    const char *image = elf_rawfile(binary->elf, &size);
    struct cursor file = cursor_over(image, size);
    const GElf_Phdr *segment = segment_at(binary, address);
    if (!segment) {
        cursor_fail(&file);
        return file;
    }
    uint64_t skip = address - segment->p_vaddr;
    cursor_bytes(&file, segment->p_offset + skip);
    return cursor_slice(&file, segment->p_filesz - skip);
}

static uint64_t take_relative(struct cursor *in, uint64_t base)
{
    return base + (uint64_t)(int32_t)cursor_uint(in, 4);
}

/* libdw tells the extent of a row of rules, not of the function, so this reads .eh_frame_hdr's
 * search table, in the one encoding that linkers write. */
bool binary_function_extent(const struct binary *binary, uint64_t address, struct extent *extent)
{
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const GElf_Phdr *segment = find_segment(binary, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    struct cursor table = binary_bytes_from(binary, segment->p_vaddr);
    const void *encodings = cursor_bytes(&table, sizeof usual + 4);
    if (!encodings || memcmp(encodings, usual, sizeof usual) != 0)
        return false;

    uint64_t description = 0;
    for (uint64_t low = 0, high = cursor_uint(&table, 4); low < high;) {
        uint64_t middle = (low + high) / 2;
        struct cursor entry = table;
        cursor_bytes(&entry, middle * 8);
        uint64_t start = take_relative(&entry, segment->p_vaddr);
        if (start <= address) {
            extent->start = start;
            description = take_relative(&entry, segment->p_vaddr);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    uint64_t range_at = description + 8; /* past its length and its CIE pointer */
    struct cursor range = binary_bytes_from(binary, range_at);
    if (!description || take_relative(&range, range_at) != extent->start)
        return false;
    extent->size = cursor_uint(&range, 4);
    return address - extent->start < extent->size;
}

/* By its section: under -fno-plt a function that only passes a call on has the code of a stub. */
const struct extent *binary_plt_at(const struct binary *binary, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(binary->plts); i++)
        if (address - binary->plts[i].start < binary->plts[i].size)
            return &binary->plts[i];
    return NULL;
}

void binary_shed_pages(const struct binary *binary)
{
    size_t size;
    char *image = binary->fd >= 0 ? elf_rawfile(binary->elf, &size) : NULL;
    /* Where mmap failed, libelf has read the file into the heap, which is not page-aligned. */
    if (image && (uintptr_t)image % (size_t)getpagesize() == 0)
        madvise(image, size, MADV_DONTNEED);
}
