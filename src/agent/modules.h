/* The files and other code that the application has mapped. A file is held open while it is mapped,
 * and longer if its path no longer leads to it, so that names still come from the file that ran. */
#ifndef FIRN_AGENT_MODULES_H
#define FIRN_AGENT_MODULES_H

#include "agent/event.h"
#include "symbols/unwind.h"
#include "wire/journal.h"

struct module;

/* Borrows the journal, to which it adds a record for each module. */
struct modules *modules_new(struct journal_writer *journal);
void modules_free(struct modules *modules);

struct module *modules_for_mapping(struct modules *modules, int32_t pid,
                                   const struct map_event *map);
/* MODULE_KERNEL or MODULE_UNKNOWN. */
struct module *modules_special(struct modules *modules, enum module_kind kind);
struct module *modules_for_python(struct modules *modules, const char *path);
/* Closes files on NFS, where an open file that is deleted stays in its directory and would make the
 * application's `rm -r` fail. */
void modules_end_round(struct modules *modules);
/* Closes the files that were not marked since the last call, and gives back the pages read. */
void modules_tidy(struct modules *modules);
void module_mark_mapped(struct module *module);

/* Notes that a sample or a stack has met the module, and returns its number in the journal. */
int64_t module_sampled(struct module *module);
/* The file of the module with that number, until the next round; NULL if it cannot be read. */
const struct binary *modules_binary(struct modules *modules, int64_t id);
/* Whether it is loaded only to sample the application, or to count its FLOPs. */
bool module_is_firns(const struct module *module, bool counts_flops);
/* Whether it is Python's own program or library, or a part of the C library that those rest on. */
bool module_is_under_python(const struct module *module);
bool module_is_python(const struct module *module);
enum module_kind module_kind(const struct module *module);
enum unwind_result module_unwind(struct module *module, uint64_t offset,
                                 struct unwind_frame *frame);

#endif
