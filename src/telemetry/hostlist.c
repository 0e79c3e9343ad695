#include "telemetry/hostlist.h"

#include <ctype.h>

#include "base/file.h"

#define MOST_HOSTS 100000
#define MOST_BRACKETS 8

struct expansion {
    struct pool *strings;
    text_list *hosts;
    size_t made;
    struct error *err;
};

/* Brackets are ranges only around numbers: an IPv6 address has brackets too. */
static const char *find_ranges(const char *name)
{
    const char *open = strchr(name, '[');
    return open && open[1 + strspn(open + 1, "0123456789,-")] == ']' ? open : NULL;
}

static int expand_name(struct expansion *all, const char *name)
{
    const char *open = find_ranges(name);
    if (++all->made > MOST_HOSTS)
        return error_set(all->err, "it names over %d hosts", MOST_HOSTS);
    if (!open) {
        text_list_add(all->hosts, pool_add(all->strings, name));
        return 0;
    }
    for (const char *at = open; *at != ']';) {
        char *end;
        unsigned long first = strtoul(++at, &end, 10), last = first;
        int width = (int)(end - at);
        if (isdigit((unsigned char)*at) && *end == '-' && isdigit((unsigned char)end[1]))
            last = strtoul(end + 1, &end, 10);
        if (!isdigit((unsigned char)*at) || last < first || !strchr(",]", *end))
            return error_set(all->err, "'%s' has no range such as [01-16,20]", name);
        for (unsigned long i = 0; i <= last - first; i++)
            if (expand_name(all, path_of("%.*s%0*lu%s", (int)(open - name), name, width, first + i,
                                         strchr(end, ']') + 1)
                                     .text) < 0)
                return -1;
        at = end;
    }
    return 0;
}

int hostlist_expand(const char *list, struct pool *strings, text_list *hosts, struct error *err)
{
    struct expansion all = {strings, hosts, .err = err};
    for (size_t length; *(list += strspn(list, ", ")); list += length) {
        size_t brackets = 0;
        for (length = 0; list[length] && (brackets % 2 || !strchr(", ", list[length])); length++)
            brackets += list[length] == '[' || list[length] == ']';
        if (brackets > MOST_BRACKETS || length >= sizeof(struct path))
            return error_set(err, "'%.40s...' is too long", list);
        if (expand_name(&all, pool_add_bytes(strings, list, length)) < 0)
            return -1;
    }
    return 0;
}
