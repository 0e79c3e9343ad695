/* Function symbols by address. An address outside every symbol's extent has no symbol. */
#ifndef FIRN_SYMBOLS_SYMTAB_H
#define FIRN_SYMBOLS_SYMTAB_H

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/buffer.h"
#include "symbols/binary.h"

struct symbol {
    uint64_t start, size;
    const char *name;
    const char *file;   /* of a static function, where the table tells */
    int64_t preference; /* among aliases, the highest is shown */
};

/* A zeroed table is empty. */
struct symtab {
    ARRAY(struct symbol) symbols;
    struct buffer text; /* of a JIT map */
};

/* Loads ".symtab" or ".dynsym"; false when it holds no function. Names borrow the binary. */
bool symtab_load_elf(struct symtab *table, const struct binary *binary, const char *section_name);
/* Loads a perf-PID.map, in which a JIT runtime lists its code, if this user wrote it after
 * `since_ns`: an older one is of another process with that ID. */
bool symtab_load_jit_map(struct symtab *table, const char *path, int64_t since_ns);
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);
void symtab_free(struct symtab *table);

#endif
