#include "analysis/profile/namesakes.h"

#include "base/map.h"

/* The rows that would read the same. */
struct lookalikes {
    struct look {
        const char *name, *beside, *module; /* pooled */
    } key;
    const struct module_row *first;
    bool has_several_modules;
};

static struct lookalikes *lookalikes_of(struct map *all, const struct module_name *row,
                                        bool with_module, struct pool *strings)
{
    struct look look = {pool_add(strings, *row->name), pool_add(strings, row->beside),
                        with_module ? pool_add(strings, module_label(row->module)) : NULL};
    return map_add(all, &look, NULL);
}

static void add_module(struct lookalikes *lookalikes, const struct module_row *module)
{
    lookalikes->first = lookalikes->first ? lookalikes->first : module;
    lookalikes->has_several_modules |= module != lookalikes->first;
}

void tell_modules_apart(module_name_list *names, struct pool *strings)
{
    struct map all = MAP_OF(struct lookalikes);
    array_each (row, names) {
        add_module(lookalikes_of(&all, row, false, strings), row->module);
        add_module(lookalikes_of(&all, row, true, strings), row->module);
    }
    array_each (row, names) {
        if (!lookalikes_of(&all, row, false, strings)->has_several_modules)
            continue;
        bool needs_path = lookalikes_of(&all, row, true, strings)->has_several_modules;
        *row->name = pool_printf(strings, "%s in %s", *row->name,
                                 needs_path ? row->module->path : module_label(row->module));
    }
    map_free(&all);
    array_free(names);
}
