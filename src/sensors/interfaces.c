#include "sensors/interfaces.h"

#include <net/if_arp.h>
#include <stdio.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "sensors/files.h"
#include "sensors/sensor.h"

/* A card's switch has a port for each virtual function, which mirrors that function's traffic. */
#define REPRESENTORS "pf*vf* pf*sf* c*pf*"
enum {
    READINGS_BETWEEN_LOOKS = 64
};

static bool is_representor(const char *folder)
{
    struct pool strings = {0};
    const char *port = files_line(folder, "phys_port_name", &strings);
    bool matches = port && text_matches_any(port, REPRESENTORS);
    pool_free(&strings);
    return matches;
}

static enum interface_kind kind_of(const char *name)
{
    static const char *const signs_of_repeats[] = {
        SLINGSHOT_RECEIVED, /* the card counts all that is on its wire */
        "master/device",    /* a virtual machine's card counts the function that speeds it up */
    };
    struct path folder = path_join("/sys/class/net", name);
    if (files_number(folder.text, "type") == ARPHRD_INFINIBAND) /* its port counts IP too */
        return INTERFACE_REPEAT;
    if (!files_exist(folder.text, "device"))
        return INTERFACE_VIRTUAL;
    for (size_t i = 0; i < COUNT_OF(signs_of_repeats); i++)
        if (files_exist(folder.text, signs_of_repeats[i]))
            return INTERFACE_REPEAT;
    return is_representor(folder.text) ? INTERFACE_REPEAT : INTERFACE_CARD;
}

/* Some of the files that tell a kind take the kernel's lock on all networking, so they are read
 * only now and then, and when the list has changed. */
static enum interface_kind recall_kind(struct interfaces *all, size_t position, const char *name)
{
    if (position >= all->known.count || !text_equal(all->known.items[position].name, name) ||
        all->readings % READINGS_BETWEEN_LOOKS == 0) {
        all->known.count = position;
        struct interface *new = array_push(&all->known);
        snprintf(new->name, sizeof new->name, "%s", name);
        new->kind = kind_of(name);
    }
    return all->known.items[position].kind;
}

/* Virtual links repeat the traffic of the cards below them. So they count only where there is no
 * card, as in a container. */
void interfaces_read(struct interfaces *all, char *text, struct readings *out)
{
    enum {
        RECEIVED = 0,
        SENT = 8,
        FIELDS
    };
    size_t before = out->values.count, position = 0;
    bool has_card = false;
    all->readings++;
    for (char *line; (line = strsep(&text, "\n"));) {
        line += strspn(line, " ");
        const char *name = strsep(&line, ":");
        if (!line || text_equal(name, "lo"))
            continue;
        enum interface_kind kind = recall_kind(all, position++, name);
        if (kind != INTERFACE_VIRTUAL && !has_card) {
            out->values.count = before;
            has_card = true;
        }
        if (kind != (has_card ? INTERFACE_CARD : INTERFACE_VIRTUAL))
            continue;
        double fields[FIELDS];
        numbers_in_line(line, fields, FIELDS);
        const char *labels = readings_labels(out, "device", name);
        readings_add(out, METRIC_NETWORK_RECEIVED, labels, fields[RECEIVED]);
        readings_add(out, METRIC_NETWORK_SENT, labels, fields[SENT]);
    }
}
