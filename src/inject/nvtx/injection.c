/* The tool that NVTX 3 loads from NVTX_INJECTION64_PATH at a program's first call. Each library of
 * the program has its own copy of NVTX, which hands us its tables of function pointers to fill. The
 * numbers and structs here are NVTX's binary interface. */
#include <errno.h>
#include <wchar.h>

#include "inject/nvtx/ranges.h"
#include "inject/preload.h"

enum {
    EXPORT_CALLBACKS = 1,
    MODULE_CORE = 1,
    MODULE_DOMAINS = 5,
    MESSAGE_NARROW = 1,
    MESSAGE_WIDE = 2,
    MESSAGE_REGISTERED = 3,
};

typedef void (*any_function)(void);

struct callbacks {
    size_t size;
    int (*get_table)(int module, any_function ***table, unsigned *count);
};

struct attributes {
    uint16_t version, size;
    uint32_t category, color_type, color, payload_type, reserved;
    uint64_t payload;
    int32_t message_type;
    const void *message;
};

static struct markers *markers;

/* In UTF-8, whatever the locale. */
static uint16_t name_of_wide(const wchar_t *wide)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    char text[MARKER_NAME_BYTES];
    size_t length = 0;
    for (; wide && *wide; wide++) {
        uint32_t code = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : 0xfffd;
        size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        if (length + more + 1 >= sizeof text)
            break;
        text[length++] = (char)(leads[more] | code >> 6 * more);
        while (more--)
            text[length++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    text[length] = '\0';
    return markers_name(markers, text);
}

/* The handle of a registered string is its name plus 1, as NULL would mean a failure. */
static uint16_t name_of(const struct attributes *attributes)
{
    if (!attributes || attributes->size < sizeof *attributes)
        return NO_NAME;
    uintptr_t registered = (uintptr_t)attributes->message - 1;
    switch (attributes->message_type) {
    case MESSAGE_NARROW:
        return markers_name(markers, attributes->message);
    case MESSAGE_WIDE:
        return name_of_wide(attributes->message);
    case MESSAGE_REGISTERED:
        return registered < MOST_MARKER_NAMES ? (uint16_t)registered : NO_NAME;
    default:
        return NO_NAME;
    }
}

static uintptr_t register_narrow(uintptr_t domain, const char *text)
{
    (void)domain;
    return (uintptr_t)markers_name(markers, text) + 1;
}

static uintptr_t register_wide(uintptr_t domain, const wchar_t *text)
{
    (void)domain;
    return (uintptr_t)name_of_wide(text) + 1;
}

/* A domain's handle is its number. Domains of one name are one domain. */
static uintptr_t domain_named(uint16_t name)
{
    static _Atomic uint32_t names[MOST_DOMAINS]; /* each plus 1 */
    for (uintptr_t domain = 1; domain < MOST_DOMAINS; domain++) {
        uint32_t held = 0;
        if (atomic_compare_exchange_strong(&names[domain], &held, name + 1U) || held == name + 1U)
            return domain;
    }
    markers_note_loss(markers, LOSS_DOMAINS);
    return MOST_DOMAINS;
}

static uintptr_t create_domain_narrow(const char *text)
{
    return domain_named(markers_name(markers, text));
}

static uintptr_t create_domain_wide(const wchar_t *text)
{
    return domain_named(name_of_wide(text));
}

static int push_in_domain(uintptr_t domain, const struct attributes *attributes)
{
    return range_push(domain, name_of(attributes));
}

static int push_attributes(const struct attributes *attributes)
{
    return range_push(0, name_of(attributes));
}

static int push_narrow(const char *text)
{
    return range_push(0, markers_name(markers, text));
}

static int push_wide(const wchar_t *text)
{
    return range_push(0, name_of_wide(text));
}

static int pop(void)
{
    return range_pop(0);
}

static uint64_t start_attributes(const struct attributes *attributes)
{
    return range_start(name_of(attributes));
}

static uint64_t start_narrow(const char *text)
{
    return range_start(markers_name(markers, text));
}

static uint64_t start_wide(const wchar_t *text)
{
    return range_start(name_of_wide(text));
}

static uint64_t start_in_domain(uintptr_t domain, const struct attributes *attributes)
{
    (void)domain;
    return start_attributes(attributes);
}

static void end_in_domain(uintptr_t domain, uint64_t id)
{
    (void)domain;
    range_end(id);
}

/* NVTX makes the functions that are left out do nothing. */
static const struct entry {
    int module;
    unsigned index;
    any_function function;
} entries[] = {
    {MODULE_CORE, 4, (any_function)start_attributes},
    {MODULE_CORE, 5, (any_function)start_narrow},
    {MODULE_CORE, 6, (any_function)start_wide},
    {MODULE_CORE, 7, (any_function)range_end},
    {MODULE_CORE, 8, (any_function)push_attributes},
    {MODULE_CORE, 9, (any_function)push_narrow},
    {MODULE_CORE, 10, (any_function)push_wide},
    {MODULE_CORE, 11, (any_function)pop},
    {MODULE_DOMAINS, 2, (any_function)start_in_domain},
    {MODULE_DOMAINS, 3, (any_function)end_in_domain},
    {MODULE_DOMAINS, 4, (any_function)push_in_domain},
    {MODULE_DOMAINS, 5, (any_function)range_pop},
    {MODULE_DOMAINS, 10, (any_function)register_narrow},
    {MODULE_DOMAINS, 11, (any_function)register_wide},
    {MODULE_DOMAINS, 12, (any_function)create_domain_narrow},
    {MODULE_DOMAINS, 13, (any_function)create_domain_wide},
};

/* At the load, which the loader does once: pthread_once would make a system call. */
__attribute__((constructor)) static void on_load(void)
{
    int saved_errno = errno;
    markers = ranges_open();
    errno = saved_errno;
}

/* With 0, NVTX goes on as if there were no tool. */
EXPORTED int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t id));
int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t id))
{
    const struct callbacks *callbacks = markers ? get_export(EXPORT_CALLBACKS) : NULL;
    if (!callbacks || callbacks->size < sizeof *callbacks)
        return 0;
    for (const struct entry *entry = entries; entry < entries + COUNT_OF(entries); entry++) {
        any_function **table;
        unsigned count;
        if (callbacks->get_table(entry->module, &table, &count) && entry->index < count &&
            table[entry->index])
            *table[entry->index] = entry->function;
    }
    return 1;
}
