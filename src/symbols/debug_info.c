#include "symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/line_table.h"

enum {
    MAX_NESTING = 256
};

/* The compiler's name, and the flags that shape the code. Macros and paths may hold secrets. */
static const char *producer_of(const char *recorded, struct pool *strings)
{
    struct buffer kept = {0};
    bool is_name = true;
    for (size_t length; recorded && *recorded; recorded += length + (recorded[length] == ' ')) {
        length = strcspn(recorded, " ");
        struct path word = path_of("%.*s", (int)length, recorded);
        is_name &= *recorded != '-';
        if (!strchr(word.text, '/') && (is_name || text_matches_any(word.text, "-[Ofmg]* -p -pg")))
            buffer_printf(&kept, "%s%s", kept.size ? " " : "", word.text);
    }
    return kept.size ? pool_take(strings, &kept) : NULL;
}

struct walk {
    struct place *places;
    size_t count;
    struct pool *strings;
    struct cursor line_tables;

    Dwarf_Die unit; /* with split DWARF, its skeleton */
    Dwarf_Files *files;
    size_t file_count;
    const char *directory, *producer;
    ARRAY(Dwarf_Die) functions;
};

/* The places that lie in a DIE's address ranges, one after another. */
struct covered {
    const struct walk *walk;
    Dwarf_Die *die;
    ptrdiff_t next_range;
    Dwarf_Addr base, end;
    size_t at;
};

static struct place *next_covered(struct covered *it)
{
    const struct walk *walk = it->walk;
    while (it->at >= walk->count || walk->places[it->at].address >= it->end) {
        Dwarf_Addr start;
        it->next_range = dwarf_ranges(it->die, it->next_range, &it->base, &start, &it->end);
        if (it->next_range <= 0)
            return NULL;
        it->at = is_discarded(start)
                     ? walk->count
                     : array_count_below(walk->places, walk->count, sizeof *walk->places, start);
    }
    return &walk->places[it->at++];
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? otherwise : value;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *full_path(const struct walk *walk, const char *name)
{
    if (!name)
        return NULL;
    /* libdw has already put a relative compilation directory before the names that lie in it. */
    const char *directory = walk->directory ? walk->directory : "";
    struct path path = path_join(text_starts_with(name, directory) ? "" : directory, name);
    for (char *dot; (dot = strstr(path.text, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    return pool_add(walk->strings, path.text);
}

static struct cursor line_table_of(struct walk *walk)
{
    struct cursor table = walk->line_tables;
    cursor_bytes(&table, number_of(&walk->unit, DW_AT_stmt_list, UINT64_MAX));
    return table;
}

static struct source_file file_at(struct walk *walk, Dwarf_Word index)
{
    if (index >= walk->file_count)
        return (struct source_file){0};
    struct source_file file = {full_path(walk, dwarf_filesrc(walk->files, index, NULL, NULL))};
    const uint8_t *md5 = line_table_md5(line_table_of(walk), index);
    if (md5) {
        struct buffer hex = {0};
        text_add_hex(&hex, md5, MD5_SIZE);
        file.md5 = pool_take(walk->strings, &hex);
    }
    return file;
}

/* Not dwarf_decl_file, which takes file 0 for "none", as it was before DWARF 5. */
static struct source_file declaring_file(struct walk *walk, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0)
        return (struct source_file){0};
    if (attribute.cu == die->cu)
        return file_at(walk, index);

    /* Link-time optimisation and dwz describe a function in another unit, with other files. */
    struct walk other = {.strings = walk->strings, .line_tables = walk->line_tables};
    if (!dwarf_cu_die(attribute.cu, &other.unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&other.unit, &other.files, &other.file_count) != 0)
        return (struct source_file){0};
    other.directory = text_of(&other.unit, DW_AT_comp_dir);
    return (struct source_file){.path = file_at(&other, index).path};
}

static const char *symbol_of(Dwarf_Die *die)
{
    const char *symbol = text_of(die, DW_AT_linkage_name);
    if (!symbol)
        symbol = text_of(die, DW_AT_MIPS_linkage_name);
    return symbol ? symbol : text_of(die, DW_AT_name);
}

static struct inline_scope scope_of(struct walk *walk, Dwarf_Die *die)
{
    const char *symbol = symbol_of(die);
    return (struct inline_scope){
        .name = symbol ? demangle_name(walk->strings, symbol) : NULL,
        .declared_in = declaring_file(walk, die),
        .declared_line = (int)number_of(die, DW_AT_decl_line, 0),
    };
}

static void enter_function(struct walk *walk, Dwarf_Die *die, bool inlined)
{
    struct covered it = {.walk = walk, .die = die};
    struct place *place = next_covered(&it);
    if (!place)
        return;
    struct inline_scope scope = scope_of(walk, die);
    struct source_file call_file = file_at(walk, number_of(die, DW_AT_call_file, UINT64_MAX));
    for (; place; place = next_covered(&it)) {
        if (!inlined) {
            place->scopes.count = 0;
            place->producer = walk->producer;
        } else if (place->scopes.count) {
            struct inline_scope *caller = &place->scopes.items[place->scopes.count - 1];
            caller->file = call_file;
            caller->line = (int)number_of(die, DW_AT_call_line, 0);
            /* clang wraps a region's body in a second function. */
            if (text_equal(caller->name, ANONYMOUS_REGION) &&
                text_equal(scope.name, ANONYMOUS_REGION))
                place->scopes.count--;
        }
        *array_push(&place->scopes) = scope;
    }
}

static void walk_children(struct walk *walk, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        Dwarf_Addr start;
        if (tag == DW_TAG_subprogram && dwarf_lowpc(&die, &start) == 0 && is_discarded(start))
            continue;
        if (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration))
            *array_push(&walk->functions) = die;
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            enter_function(walk, &die, tag == DW_TAG_inlined_subroutine);
        walk_children(walk, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* An anonymous OpenMP region lies in the function that is declared last before it. */
static void name_region(struct walk *walk, struct inline_scope *region)
{
    int best_line = 0;
    array_each (die, &walk->functions) {
        int line = (int)number_of(die, DW_AT_decl_line, 0);
        const char *symbol =
            line > best_line && line <= region->declared_line ? symbol_of(die) : NULL;
        if (symbol && symbol[0] != '.' &&
            declaring_file(walk, die).path == region->declared_in.path) {
            best_line = line;
            region->name = region_name(walk->strings, demangle_name(walk->strings, symbol));
        }
    }
}

static void apply_row(const struct line_row *row, void *context)
{
    struct walk *walk = context;
    size_t at = array_count_below(walk->places, walk->count, sizeof *walk->places, row->start);
    for (; at < walk->count && walk->places[at].address < row->end; at++) {
        struct place *place = &walk->places[at];
        if (!place->scopes.count) /* assembly has lines but no functions */
            array_push(&place->scopes);
        struct inline_scope *innermost = &place->scopes.items[place->scopes.count - 1];
        innermost->file = file_at(walk, row->file);
        innermost->line = (int)row->line;
        if (text_equal(place->scopes.items->name, ANONYMOUS_REGION))
            name_region(walk, place->scopes.items);
    }
}

static void walk_unit(struct walk *walk, Dwarf_CU *unit)
{
    if (!next_covered(&(struct covered){.walk = walk, .die = &walk->unit}))
        return;
    if (dwarf_getsrcfiles(&walk->unit, &walk->files, &walk->file_count) != 0)
        walk->file_count = 0;
    walk->directory = text_of(&walk->unit, DW_AT_comp_dir);
    walk->functions.count = 0;

    Dwarf_Die split = {0};
    dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    Dwarf_Die *root = split.addr ? &split : &walk->unit;
    walk->producer = producer_of(text_of(root, DW_AT_producer), walk->strings);
    walk_children(walk, root, 0);
    line_table_walk(line_table_of(walk), apply_row, walk);
}

static Elf_Scn *debug_section(const struct binary *binary, const char *name)
{
    Elf_Scn *section = binary_section(binary, path_of(".debug_%s", name).text);
    return section ? section : binary_section(binary, path_of(".zdebug_%s", name).text);
}

int debug_info_check(const struct binary *binary, struct error *err)
{
    Elf_Scn *section = debug_section(binary, "info");
    GElf_Chdr compression;
    if (section && gelf_getchdr(section, &compression) && compression.ch_type != ELFCOMPRESS_ZLIB &&
        elf_compress(section, 0, 0) < 0)
        return error_set(err, "its debug sections are compressed with zstd, which this libelf "
                              "cannot read; link with --compress-debug-sections=zlib");
    return section != NULL;
}

int debug_info_resolve(const struct binary *binary, struct place *places, size_t count,
                       struct pool *strings, struct error *err)
{
    Dwarf *dwarf = dwarf_begin_elf(binary_elf(binary), DWARF_C_READ, NULL);
    if (!dwarf)
        return error_set(err, "its debug information is unreadable: %s", dwarf_errmsg(-1));
    /* libdw has decompressed the section by now. */
    Elf_Data *lines = elf_getdata(debug_section(binary, "line"), NULL);
    struct walk walk = {
        .places = places,
        .count = count,
        .strings = strings,
        .line_tables = cursor_over(lines ? lines->d_buf : NULL, lines ? lines->d_size : 0),
    };
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &walk.unit, NULL) == 0;)
        walk_unit(&walk, unit);
    array_free(&walk.functions);
    dwarf_end(dwarf);
    return 0;
}
