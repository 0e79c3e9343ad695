/* Finds the shared totals of a call site or a peer. Looking takes no lock; adding does. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "inject/mpi/layer.h"

/* Hash tables twice as large as what they index, so that a search always ends. A slot holds an
 * index + 1. */
static _Atomic uint32_t site_slots[2 * MOST_MPI_SITES], link_slots[2 * MOST_MPI_LINKS];
static const void *site_addresses[MOST_MPI_SITES];
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

_Atomic bool concurrent = true;

void stats_complain(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!stats->problem[0])
        vsnprintf(stats->problem, sizeof stats->problem, format, args);
    va_end(args);
}

static size_t hash_of(uint64_t a, uint64_t b)
{
    return (a * 0x9e3779b97f4a7c15 + b) * 0x9e3779b97f4a7c15 >> 40;
}

/* The site, or NULL and in *free_slot the place for it. */
static struct mpi_site *find_site(int function, const void *address, uint16_t phase,
                                  _Atomic uint32_t **free_slot)
{
    for (size_t at = hash_of((uintptr_t)address, (uint64_t)phase << 16 | (uint64_t)function);;
         at++) {
        *free_slot = &site_slots[at % (2 * MOST_MPI_SITES)];
        uint32_t held = **free_slot;
        if (!held)
            return NULL;
        struct mpi_site *site = &stats->sites[held - 1];
        if (site_addresses[held - 1] == address && site->function == function &&
            site->phase == phase)
            return site;
    }
}

static struct mpi_site *add_site(int function, const void *address, uint16_t phase)
{
    int saved_errno = errno;
    struct mpi_site fresh = {.function = function, .object = NO_OBJECT, .phase = phase};
    library_locate((const char *)address - 1, &fresh);
    pthread_mutex_lock(&adding);
    /* The last entries are kept for one site of each function, with no address. */
    if (stats->site_count >= MOST_MPI_SITES - FUNCTION_COUNT) {
        address = NULL;
        fresh.object = NO_OBJECT;
        fresh.phase = phase = EMPTY_PATH;
    }
    _Atomic uint32_t *slot;
    struct mpi_site *site = find_site(function, address, phase, &slot);
    if (!site) {
        site_addresses[stats->site_count] = address;
        site = &stats->sites[stats->site_count];
        *site = fresh;
        *slot = ++stats->site_count;
    }
    pthread_mutex_unlock(&adding);
    errno = saved_errno;
    return site;
}

/* Phases get half of each table, so that they cannot crowd out call sites and peers. */
static bool has_room_for_phases(void)
{
    return stats->site_count < MOST_MPI_SITES / 2 && stats->link_count < MOST_MPI_LINKS / 2;
}

APART static struct mpi_site *search_site(enum mpi_function function, const void *return_address,
                                          uint16_t phase)
{
    _Atomic uint32_t *unused;
    struct mpi_site *site = find_site((int)function, return_address, phase, &unused);
    if (!site && phase && !has_room_for_phases()) {
        markers_note_loss(markers, LOSS_MPI_SITES);
        phase = EMPTY_PATH;
        site = find_site((int)function, return_address, phase, &unused);
    }
    return site ? site : add_site((int)function, return_address, phase);
}

struct mpi_site *stats_site(enum mpi_function function, const void *return_address, uint16_t phase)
{
    static _Atomic uint32_t latest[FUNCTION_COUNT]; /* an index + 1 */
    uint32_t held = atomic_load_explicit(&latest[function], memory_order_acquire);
    if (held && site_addresses[held - 1] == return_address && stats->sites[held - 1].phase == phase)
        return &stats->sites[held - 1];
    struct mpi_site *site = search_site(function, return_address, phase);
    atomic_store_explicit(&latest[function], (uint32_t)(site - stats->sites) + 1,
                          memory_order_release);
    return site;
}

/* The link, or NULL and in *free_slot the place for it. */
static struct mpi_link *find_link(int site, int peer, _Atomic uint32_t **free_slot)
{
    for (size_t at = hash_of((uint64_t)site, (uint64_t)peer);; at++) {
        *free_slot = &link_slots[at % (2 * MOST_MPI_LINKS)];
        uint32_t held = **free_slot;
        if (!held)
            return NULL;
        struct mpi_link *link = &stats->links[held - 1];
        if (link->site == site && link->peer == peer)
            return link;
    }
}

APART static struct mpi_link *add_link(int site, int peer)
{
    _Atomic uint32_t *slot;
    pthread_mutex_lock(&adding);
    struct mpi_link *link = find_link(site, peer, &slot);
    if (!link && stats->link_count < MOST_MPI_LINKS) {
        link = &stats->links[stats->link_count];
        *link = (struct mpi_link){.site = site, .peer = peer};
        *slot = ++stats->link_count;
    } else if (!link) {
        stats_complain("a rank has more than %d pairs of call site and peer, and the matrix "
                       "lacks the rest",
                       MOST_MPI_LINKS);
    }
    pthread_mutex_unlock(&adding);
    return link;
}

void stats_enter_traffic(struct mpi_site *site, struct traffic traffic, int64_t ticks)
{
    if (traffic.bytes)
        stats_add(&site->bytes, traffic.bytes);
    if (traffic.peer < 0)
        return;
    _Atomic uint32_t *unused;
    int index = (int)(site - stats->sites);
    struct mpi_link *link = find_link(index, traffic.peer, &unused);
    if (!link && !(link = add_link(index, traffic.peer)))
        return;
    stats_add(&link->ticks, ticks);
    if (traffic.sends) {
        stats_add(&link->messages, 1);
        stats_add(&link->bytes, traffic.bytes);
    }
}
