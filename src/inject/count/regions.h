/* Which code may be copied: that of ELF files, mapped privately and never made writable; and
 * generated code that is private and not writable, while the process has a single thread. */
#ifndef FIRN_INJECT_COUNT_REGIONS_H
#define FIRN_INJECT_COUNT_REGIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The function around an address, or the stretch between two known ones. */
struct extent {
    uint64_t start, end;
    bool is_function;
    uint64_t image_start, image_end; /* all that its file has mapped */
};

bool region_extent(uint64_t address, struct extent *extent);
/* False where reading would fault. */
bool region_read(void *to, uint64_t address, size_t size);
void regions_forget(void);
/* Whether each known file is still where it was: not every unloading goes through dlclose. */
bool regions_hold(void);
/* Some code has just been made writable. May be called at any time. */
void regions_note_opening(void);
/* Whether the range overlaps known code. May be called at any time. */
bool regions_overlap(uint64_t start, size_t size);
/* Rules this code out for good. May be called at any time. */
void regions_ban(uint64_t start, size_t size);

#endif
