/* Corrects what the loader has bound, in the two cases where a preloaded wrapper misleads it: for a
 * function that the MPI lacks, and behind a tool that defines the function too. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "inject/mpi/layer.h"

struct import {
    const char *name;
    const ElfW(Sym) * symbol;
    word *slot;
};

struct walk {
    void (*visit)(const struct import *import);
    bool ends_at_layer;
};

static word retracted[2 * FUNCTION_COUNT];
static size_t retracted_count;
static bool is_rerouted[FUNCTION_COUNT];
static void *layer; /* its own handle */

struct edit {
    word *place, value;
};

/* The loader seals only the whole pages of the RELRO segment. */
static int apply_edit(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct edit *edit = context;
    word page_size = (word)getpagesize(), page = (word)edit->place & -page_size;
    const ElfW(Phdr) *segment = library_segment(object, PT_LOAD, (word)edit->place);
    if (!segment)
        return 0;
    int rights = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    bool is_sealed =
        !(segment->p_flags & PF_W) || library_segment(object, PT_GNU_RELRO, page + page_size - 1);
    if (is_sealed && mprotect((void *)page, page_size, rights | PROT_WRITE) < 0)
        return 1;
    *edit->place = edit->value;
    if (is_sealed)
        mprotect((void *)page, page_size, rights);
    return 1;
}

static void overwrite(const void *place, word value)
{
    dl_iterate_phdr(apply_edit, &(struct edit){(word *)place, value});
}

/* The loader relocates the addresses among these in place, unless the section is read-only. */
static word dynamic_entry(const struct dl_phdr_info *object, ElfW(Sxword) tag, bool is_address)
{
    for (const ElfW(Phdr) *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
         at++) {
        const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(object->dlpi_addr + at->p_vaddr);
        for (; at->p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_ptr + (is_address && entry->d_un.d_ptr < object->dlpi_addr
                                                ? object->dlpi_addr
                                                : 0);
    }
    return 0;
}

static int walk_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    static const ElfW(Sxword) tables[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    const struct walk *walk = context;
    if (library_segment(object, PT_LOAD, (word)functions))
        return walk->ends_at_layer;
    const ElfW(Sym) *symbols = (const ElfW(Sym) *)dynamic_entry(object, DT_SYMTAB, true);
    const char *names = (const char *)dynamic_entry(object, DT_STRTAB, true);
    for (size_t table = 0; symbols && table < COUNT_OF(tables); table++) {
        const ElfW(Rela) *rows = (const ElfW(Rela) *)dynamic_entry(object, tables[table][0], true);
        size_t count = dynamic_entry(object, tables[table][1], false) / sizeof *rows;
        for (size_t i = table ? 0 : dynamic_entry(object, DT_RELACOUNT, false); rows && i < count;
             i++) {
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(rows[i].r_info)];
            if (symbol->st_shndx == SHN_UNDEF && symbol->st_name)
                walk->visit(&(struct import){names + symbol->st_name, symbol,
                                             (word *)(object->dlpi_addr + rows[i].r_offset)});
        }
    }
    return 0;
}

static const ElfW(Sym) * symbol_at(const void *address, Dl_info *info)
{
    const ElfW(Sym) *symbol = NULL;
    return address && dladdr1(address, info, (void **)&symbol, RTLD_DL_SYMENT) ? symbol : NULL;
}

static void clear_if_retracted(const struct import *import)
{
    if (ELF64_ST_BIND(import->symbol->st_info) != STB_WEAK || strncmp(import->name, "MPI_", 4) != 0)
        return;
    for (size_t i = 0; i < retracted_count; i++)
        if (*import->slot == retracted[i])
            overwrite(import->slot, 0);
}

/* The loader passes over a symbol whose value is 0. */
static void retract_if_lacking(void *mpi, const char *function, const char *suffix)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", function, suffix);
    void *wrapper = dlsym(mpi, name) ? NULL : dlsym(layer, name);
    const ElfW(Sym) *symbol = symbol_at(wrapper, &(Dl_info){0});
    if (!symbol)
        return;
    overwrite(&symbol->st_value, 0);
    retracted[retracted_count++] = (word)wrapper;
}

/* mpi4py, for one, calls MPI_Send_c if a weak reference finds it, and else MPI_Send. */
static void retract_for(const void *mark)
{
    static atomic_flag is_done = ATOMIC_FLAG_INIT;
    void *mpi = layer ? library_handle(mark) : NULL;
    if (!mpi || atomic_flag_test_and_set(&is_done))
        return;
    for (const struct function *function = functions; function < functions + FUNCTION_COUNT;
         function++) {
        if (function->is_recent)
            retract_if_lacking(mpi, function->name, "");
        if (function->has_large_form)
            retract_if_lacking(mpi, function->name, "_c");
    }
    if (retracted_count)
        dl_iterate_phdr(walk_object, &(struct walk){clear_if_retracted});
}

void imports_retract(void)
{
    retract_for(library_symbol(MARK_OF_MPI, NULL).address);
    dlerror();
}

/* The file that defines the function before we do, or NULL. */
static const char *rival_for(const char *name)
{
    Dl_info info;
    void *first = dlsym(RTLD_DEFAULT, name);
    const ElfW(Sym) *symbol = first == dlsym(layer, name) ? NULL : symbol_at(first, &info);
    return symbol && symbol->st_shndx != SHN_UNDEF ? info.dli_fname : NULL;
}

/* A tool's MPI_Send calls PMPI_Send. We point that call at our MPI_Send, which goes on to MPI. */
static void reroute_if_rival(const struct import *import)
{
    const char *name = import->name + 1;
    if (strncmp(import->name, "PMPI_", 5) != 0 && strncmp(import->name, "pmpi_", 5) != 0)
        return;
    void *wrapper = dlsym(layer, name);
    if (!wrapper || !rival_for(name) || !dlsym(RTLD_NEXT, name))
        return;
    overwrite(import->slot, (word)wrapper);
    for (size_t id = 0; id < FUNCTION_COUNT; id++)
        is_rerouted[id] |= strcmp(functions[id].name, name) == 0;
}

void imports_check_rivals(void)
{
    for (size_t id = 0; layer && id < FUNCTION_COUNT; id++) {
        const char *rival = is_rerouted[id] ? NULL : rival_for(functions[id].name);
        if (rival && dlsym(RTLD_NEXT, functions[id].name))
            stats_complain("'%s' wraps %s too, so calls may be missing", rival, functions[id].name);
    }
    dlerror();
}

__attribute__((constructor)) static void correct_imports(void)
{
    int saved_errno = errno;
    layer = library_handle(functions);
    void *mark = dlsym(RTLD_NEXT, MARK_OF_MPI);
    if (layer && mark) {
        retract_for(mark);
        dl_iterate_phdr(walk_object, &(struct walk){reroute_if_rival, .ends_at_layer = true});
    }
    dlerror();
    errno = saved_errno;
}
