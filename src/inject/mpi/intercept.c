/* The path of a call through the layer. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "inject/mpi/layer.h"

/* clang-format off */
#define TO(to, in) .peer = (to), .communicator = (in), .sends = true
#define FROM(from, in) .peer = (from), .communicator = (in)
#define AMONG(in) .communicator = (in)
#define NEIGHBOURS(in) .communicator = (in), .among_neighbours = true
#define ROOTED(at, in) .root = (at), .communicator = (in)
#define SUPPLIES(extent, count, type) .supply = {EXTENT_##extent, count, type}
#define INSTEAD(extent, count, type) .instead = {EXTENT_##extent, count, type}
#define MAKES(at) .request_use = REQUEST_MAKES, .request = (at)
#define PERSISTS(at) .request_use = REQUEST_PERSISTS, .request = (at)
#define STARTS(at) .request_use = REQUEST_STARTS, .request = (at)
#define AWAITS(at) .request_use = REQUEST_AWAITS, .request = (at)
#define COMPLETES(at) .request_use = REQUEST_COMPLETES, .request = (at), .requests = 1
#define CANCELS(at) .request_use = REQUEST_CANCELS, .request = (at)
#define FREES(at) .request_use = REQUEST_FREES, .request = (at)
#define RECENT .is_recent = true
#define AS_ROW(Name, name, ...) {"MPI_" #Name, "mpi_" #name, __VA_ARGS__},
#define AS_LARGE_ROW(...) AS_ROW(__VA_ARGS__, .has_large_form = true)
const struct function functions[FUNCTION_COUNT] = {MPI_FUNCTIONS(AS_ROW, AS_LARGE_ROW)};
/* clang-format on */

enum {
    ERROR_OTHER = 15, /* no success in any MPI */
    WORDS_IN_REGISTERS = 6,
};

typedef int short_entry_point(word, word, word, word, word, word);

struct mpi_stats *stats;

static entry_point *_Atomic hidden[FUNCTION_COUNT][BINDING_COUNT]; /* those of a global MPI */
static pthread_once_t stats_once = PTHREAD_ONCE_INIT;
static _Atomic bool stats_sought;
/* A Fortran binding, or MPI itself, may call a wrapped function: only the outer call counts. */
static PER_THREAD bool inside;
static PER_THREAD bool thread_is_known;

static struct definition find_binding(const char *c_name, const char *fortran_name,
                                      enum binding binding, const void *caller)
{
    static const char *const suffixes[BINDING_COUNT] = {"",      "_c",      "_",       "__",
                                                        "_f08_", "_c_f08_", "_f08ts_", "_c_f08ts_"};
    char name[64];
    snprintf(name, sizeof name, "%s%s", binding <= BINDING_C_LARGE ? c_name : fortran_name,
             suffixes[binding]);
    return library_symbol(name, caller);
}

static struct definition look_up(enum mpi_function id, enum binding binding, const void *caller)
{
    struct definition found =
        find_binding(functions[id].name, functions[id].fortran_name, binding, caller);
    if (found.is_global && found.is_mpi)
        hidden[id][binding] = (entry_point *)found.address;
    return found;
}

/* Plug-ins may each have a library of their own, so those are remembered by call site. */
APART static struct definition hidden_for(enum mpi_function id, enum binding binding,
                                          const void *caller)
{
    static __thread struct remembered {
        const void *caller;
        enum mpi_function id;
        enum binding binding; /* a foreign-function interface makes all its calls from one site */
        struct definition definition;
    } recent[127];
    struct remembered *entry = &recent[((uintptr_t)caller + id) % COUNT_OF(recent)];
    if (entry->caller != caller || entry->id != id || entry->binding != binding ||
        !entry->definition.address)
        *entry = (struct remembered){caller, id, binding, look_up(id, binding, caller)};
    return entry->definition;
}

static int pass_on(entry_point *function, const word *w)
{
    return function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12],
                    w[13]);
}

static void open_stats(void)
{
    int saved_errno = errno, nobody = 0;
    imports_retract();
    stats = shared_attach(MPI_STATS_VARIABLE, sizeof *stats);
    if (stats && !atomic_compare_exchange_strong(&stats->owner, &nobody, getpid())) {
        stats_complain("a second process of one rank called MPI, and only the first is counted");
        stats = NULL;
    }
    if (stats)
        phases_open();
    stats_sought = true;
    errno = saved_errno;
}

/* Before the call, which overwrites the requests that it completes. */
static int look_at_requests(const struct call *call)
{
    unsigned use = call->function->request_use;
    if (use == REQUEST_FREES && call_request_count(call))
        request_forget(call_request(call, 0));
    int count = use == REQUEST_AWAITS ? call_request_count(call) : 0;
    int peer = count > 0 ? request_peer(call_request(call, 0)) : NO_PEER;
    for (int index = 1; index < count && peer != NO_PEER; index++)
        if (request_peer(call_request(call, index)) != peer)
            peer = NO_PEER;
    return peer;
}

static void enter_traffic(const struct call *call, struct mpi_site *site, struct traffic traffic,
                          int awaited_peer, int64_t ticks)
{
    unsigned use = call->function->request_use;
    if (use == REQUEST_MAKES || use == REQUEST_PERSISTS)
        request_note_peer(call_request(call, 0),
                          call->function->source ? call_source(call) : traffic.peer);
    if (use == REQUEST_PERSISTS) {
        request_persist(call_request(call, 0), traffic);
    } else if (use == REQUEST_STARTS) {
        for (int index = 0, count = call_request_count(call); index < count; index++) {
            traffic = request_traffic(call_request(call, index));
            request_note_peer(call_request(call, index), traffic.peer);
            stats_enter_traffic(site, traffic, ticks / count);
        }
    } else if (call->function->source) { /* it is the receiving that waits */
        stats_enter_traffic(site, traffic, 0);
        stats_enter_traffic(site, (struct traffic){call_source(call)}, ticks);
    } else {
        stats_enter_traffic(site, use == REQUEST_AWAITS ? (struct traffic){awaited_peer} : traffic,
                            ticks);
    }
}

/* The calls at the edges of the time in which MPI is open are no part of that time. */
static int64_t begin_timing(struct mpi_site *site, bool is_edge)
{
    stats_add(&site->count, 1);
    int64_t now = cpu_ticks();
    atomic_store_explicit(&stats->latest_site, site - stats->sites, memory_order_relaxed);
    atomic_store_explicit(&stats->latest_since, now, memory_order_release);
    if (!is_edge && stats_add(&stats->threads_inside, 1) == 1)
        stats_add(&stats->busy_ticks, -now);
    return now;
}

static int64_t end_timing(struct mpi_site *site, bool is_edge, int64_t since)
{
    int64_t now = cpu_ticks();
    if (!is_edge && stats_add(&stats->threads_inside, -1) == 0)
        stats_add(&stats->busy_ticks, now);
    atomic_store_explicit(&stats->latest_since, 0, memory_order_relaxed);
    stats_add(&site->ticks, now - since);
    return now - since;
}

/* Returns MPI's error code, which a Fortran caller need not have asked for. */
static int pass_on_for_code(entry_point *function, const struct call *call)
{
    const word *w = call->words;
    if (is_from_c(call) && call->function->fortran_arguments <= WORDS_IN_REGISTERS)
        return ((short_entry_point *)(void *)function)(w[0], w[1], w[2], w[3], w[4], w[5]);
    if (is_from_c(call))
        return pass_on(function, w);
    int unasked = 0, *code = (int *)call->words[call->function->fortran_arguments];
    if (!code)
        code = &unasked;
    call->words[call->function->fortran_arguments] = (word)code;
    pass_on(function, call->words);
    call->words[call->function->fortran_arguments] = 0;
    return *code;
}

static int count_call(entry_point *function, const struct call *call, const void *return_address,
                      bool is_routine)
{
    unsigned stage = is_routine ? STAGE_NONE : call->function->stage;
    bool traces = !is_routine && stats->traces;
    const struct markers *marked = markers;
    uint16_t phase = marked && marked->is_used ? phases_current() : EMPTY_PATH;
    struct mpi_site *site =
        stats_site((enum mpi_function)(call->function - functions), return_address, phase);
    int awaited_peer = adapter ? look_at_requests(call) : NO_PEER;

    if (traces)
        trace_before(call);

    bool is_edge = stage != STAGE_NONE && stage_is_edge(call->function);
    if (stage == STAGE_CLOSES)
        stage_close(call);

    int64_t since = begin_timing(site, is_edge);
    if (is_edge && stage == STAGE_CLOSES)
        stats->closed_at = since;
    int code = pass_on_for_code(function, call);
    int64_t ticks = end_timing(site, is_edge, since);

    bool is_readable = code == 0 && stage != STAGE_OPENS && adapter;
    struct traffic traffic = is_readable ? call_traffic(call) : (struct traffic){0};
    if (code == 0 && stage == STAGE_OPENS)
        stage_open(call);
    if (is_readable)
        enter_traffic(call, site, traffic, awaited_peer, ticks);
    if (traces)
        trace_after(call, is_readable ? &traffic : NULL, since, ticks);
    return code;
}

/* Any call but a routine one: the first, one from inside MPI or a plug-in, and those that are
 * traced. */
APART static int intercept_rare(enum mpi_function id, enum binding binding,
                                const void *return_address, word *words)
{
    entry_point *function = hidden[id][binding];
    if (!function) {
        struct definition found = hidden_for(id, binding, return_address);
        function = (entry_point *)found.address;
        if (!function || !found.is_mpi)
            return function ? pass_on(function, words) : ERROR_OTHER;
    }
    if (!stats_sought)
        pthread_once(&stats_once, open_stats);
    if (id == FUNCTION_Finalize)
        phases_end_level();
    if (!stats || inside)
        return pass_on(function, words);
    if (!thread_is_known) {
        thread_is_known = true;
        stats->threads++;
    }
    inside = true;
    if (!adapter && functions[id].stage != STAGE_OPENS)
        stage_assume_open();
    int code =
        count_call(function, &(struct call){&functions[id], binding, words}, return_address, false);
    inside = false;
    return code;
}

int intercept(enum mpi_function id, enum binding binding, const void *return_address, word *words)
{
    entry_point *function = hidden[id][binding];
    if (!function || !thread_is_known || inside || !adapter || stats->traces ||
        functions[id].stage != STAGE_NONE) {
        word copy[MAX_WORDS]; /* so that on the other path the words can stay in registers */
        return intercept_rare(id, binding, return_address, memcpy(copy, words, sizeof copy));
    }
    inside = true;
    int code =
        count_call(function, &(struct call){&functions[id], binding, words}, return_address, true);
    inside = false;
    return code;
}

/* MPI_Pcontrol takes any arguments after the level. Nothing tells whether the caller gave some, so
 * they are passed on and never read. */
int intercept_pcontrol(enum binding binding, const void *return_address, const word *words)
{
    typedef int variadic_entry(word level, ...);
    static void *_Atomic global[BINDING_COUNT];
    struct definition found = {global[binding]};
    if (!found.address)
        found = find_binding("MPI_Pcontrol", "mpi_pcontrol", binding, return_address);
    if (!found.address)
        return ERROR_OTHER;
    if (found.is_global)
        global[binding] = found.address;
    bool is_outermost = !inside;
    if (is_outermost)
        phases_begin_level(binding == BINDING_C ? (int)words[0] : *(const int *)words[0]);
    inside = true;
    const word *w = words;
    int code = ((variadic_entry *)found.address)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7],
                                                 w[8], w[9], w[10], w[11], w[12], w[13]);
    inside = !is_outermost;
    return code;
}
