/* An ELF executable, library or debug file. Addresses are the ones in the file's own headers. */
#ifndef FIRN_SYMBOLS_BINARY_H
#define FIRN_SYMBOLS_BINARY_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"
#include "base/error.h"

struct binary;

struct extent {
    uint64_t start, size;
};

struct binary *binary_open(const char *path, struct error *err);
/* The kernel's vdso, as it is mapped into this process. */
struct binary *binary_open_vdso(void);
void binary_close(struct binary *binary); /* accepts NULL */

Elf *binary_elf(const struct binary *binary);
/* Hexadecimal; "" when it has none. */
const char *binary_build_id(const struct binary *binary);
/* Whether the file on disk still has this size and modification time. */
bool binary_is(const struct binary *binary, int64_t size, int64_t mtime_ns);
int64_t binary_mtime_ns(const struct binary *binary);
/* An executable that no dynamic loader starts, so that nothing can be preloaded into it. */
bool binary_is_static(const struct binary *binary);
/* The first library that it links to itself whose name matches one of the patterns, or NULL. */
const char *binary_needed(const struct binary *binary, const char *patterns);
/* Whether it has a weak reference to a symbol that matches one of the patterns. */
bool binary_refers_weakly(const struct binary *binary, const char *patterns);
bool binary_is_x86_64(const struct binary *binary);
/* NULL when the section is absent, or its content was stripped. */
Elf_Scn *binary_section(const struct binary *binary, const char *name);

/* The address of the code at a file offset, and the reverse. */
bool binary_address_at(const struct binary *binary, uint64_t offset, uint64_t *address);
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);
/* The file's bytes from an address to the end of its segment. */
struct cursor binary_bytes_from(const struct binary *binary, uint64_t address);
/* The function around an address, according to the unwinding tables: no symbols needed. */
bool binary_function_extent(const struct binary *binary, uint64_t address, struct extent *extent);
/* The table of stubs for calls between modules that holds an address, or NULL. */
const struct extent *binary_plt_at(const struct binary *binary, uint64_t address);
/* Gives back the pages read so far. They return when needed. */
void binary_shed_pages(const struct binary *binary);

#endif
