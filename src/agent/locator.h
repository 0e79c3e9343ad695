/* Turns a process's addresses into places in its modules, and a sample's snapshot into a stack. */
#ifndef FIRN_AGENT_LOCATOR_H
#define FIRN_AGENT_LOCATOR_H

#include "agent/samplers/sampler.h"
#include "agent/spaces.h"
#include "agent/stack.h"

struct locator {
    struct modules *modules;
    const struct sampler *sampler;
    bool counts_flops;
    uint64_t round; /* from 1; /proc is asked about a process once in each */
};

void locator_add_mapping(const struct locator *locator, struct space *space,
                         const struct map_event *map);
/* NULL if there is none. It asks /proc if the sampler does not tell of every mapping, and so holds
 * only until the next call. */
const struct mapping *locator_mapping_at(const struct locator *locator, struct space *space,
                                         uint64_t address);
/* The profile is the application's: firn's own frames and samples are left out. */
bool locator_is_firns(const struct locator *locator, const struct mapping *mapping);

/* In MODULE_KERNEL or MODULE_UNKNOWN. */
struct code_point locator_special_point(const struct locator *locator, enum module_kind kind);
/* `mapping` may be NULL. */
struct code_point locator_point_in(const struct locator *locator, const struct mapping *mapping,
                                   uint64_t address);
struct code_point locator_point_at(const struct locator *locator, struct space *space,
                                   uint64_t address);

/* A sample in the counted copy belongs to the code that was copied. It loses its snapshot if
 * nothing can be unwound from there. */
void sample_leave_copy(const struct space *space, struct sample *sample);
/* The sample must have a snapshot. */
void locator_unwind(const struct locator *locator, struct space *space, const struct sample *sample,
                    struct native_stack *stack);

#endif
