/* MPI_Pcontrol as a phase, and the phases that are open around a call. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#include "inject/marking.h"
#include "inject/mpi/layer.h"

struct markers *_Atomic markers;

static pthread_once_t markers_once = PTHREAD_ONCE_INIT;
static _Atomic uint16_t pcontrol_lane = NO_LANE;

static void on_fork_in_child(void)
{
    marking_note_fork();
    pcontrol_lane = NO_LANE;
}

static void open_markers(void)
{
    int saved_errno = errno;
    struct markers *opened = marking_open();
    if (opened && pthread_atfork(NULL, NULL, on_fork_in_child) == 0)
        markers = opened;
    errno = saved_errno;
}

void phases_open(void)
{
    pthread_once(&markers_once, open_markers);
}

void phases_begin_level(int level)
{
    phases_open();
    if (!markers)
        return;
    if (pcontrol_lane == NO_LANE) {
        uint16_t none = NO_LANE, lane = lane_claim(markers, marking_owner(SCOPE_PCONTROL));
        if (!atomic_compare_exchange_strong(&pcontrol_lane, &none, lane))
            lane_end(markers, lane);
    }
    char name[MARKER_NAME_BYTES];
    snprintf(name, sizeof name, "pcontrol-%d", level);
    uint16_t path = markers_extend(markers, EMPTY_PATH, markers_name(markers, name));
    int64_t ticks = cpu_ticks();
    lane_set(markers, pcontrol_lane, EMPTY_PATH, ticks); /* the same level again counts again */
    lane_set(markers, pcontrol_lane, path, ticks);
}

__attribute__((destructor)) void phases_end_level(void)
{
    lane_end(markers, atomic_exchange(&pcontrol_lane, NO_LANE));
}

/* The lanes whose phases hold the calling thread, as of so many claims. */
static PER_THREAD struct {
    uint32_t claims;
    uint16_t lanes[SCOPE_COUNT], paths[SCOPE_COUNT], joined;
} known;

static void find_lanes(struct markers *memory)
{
    known.claims = memory->lane_claims;
    known.lanes[SCOPE_ANNOTATION] = ANNOTATION_LANE;
    for (int scope = SCOPE_PCONTROL; scope < SCOPE_COUNT; scope++)
        known.lanes[scope] = lane_find(memory, marking_owner((enum marker_scope)scope));
}

uint16_t phases_current(void)
{
    struct markers *memory = markers;
    if (known.claims != memory->lane_claims)
        find_lanes(memory);
    bool has_changed = false;
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        uint16_t lane = known.lanes[scope];
        uint16_t path = lane == NO_LANE ? EMPTY_PATH : memory->lanes[lane].path;
        has_changed |= path != known.paths[scope];
        known.paths[scope] = path;
    }
    if (!has_changed)
        return known.joined;
    known.joined = EMPTY_PATH;
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        known.joined = markers_join(memory, known.joined, known.paths[scope]);
    return known.joined;
}
