/* The MPI layer: a library, preloaded into each rank, that counts calls, bytes and time. It knows
 * no MPI's ABI, and so is safe in any process: it passes arguments on as machine words, and reads
 * them through an adapter once it has seen which library the application really runs. */
#ifndef FIRN_INJECT_MPI_LAYER_H
#define FIRN_INJECT_MPI_LAYER_H

#include <link.h>

#include "inject/mpi/adapter.h"
#include "inject/preload.h"
#include "wire/markers.h"
#include "wire/mpi_functions.h"
#include "wire/mpi_stats.h"

enum {
    MAX_WORDS = 14 /* MPI_Rget_accumulate, from Fortran */
};

/* Keeps a function out of the copies in wrappers.c. */
#define APART __attribute__((noinline))

enum binding {
    BINDING_C,
    BINDING_C_LARGE, /* counts are MPI_Count */
    BINDING_FORTRAN, /* mpif.h and `use mpi` */
    BINDING_FORTRAN_TWO_UNDERSCORES,
    BINDING_F08,
    BINDING_F08_LARGE,
    BINDING_F08_DESCRIPTORS, /* from here on, a buffer is a descriptor with the address first */
    BINDING_F08_DESCRIPTORS_LARGE,
    BINDING_COUNT,
};

/* How many elements the count argument stands for. */
enum extent {
    EXTENT_NONE,
    EXTENT_ONE,
    EXTENT_EACH,       /* the count, for each rank */
    EXTENT_PARTITIONS, /* a large count, times the argument before it */
    EXTENT_OWN,        /* this rank's entry in an array of counts */
    EXTENT_SUM,        /* all the entries */
    EXTENT_TYPED,      /* all the entries, each with its own type */
};

struct supply {
    enum extent extent;
    uint8_t count, type;
};

/* A row of MPI_FUNCTIONS. Arguments are counted from 1; 0 means that there is none. */
struct function {
    const char *name, *fortran_name;
    uint8_t fortran_arguments;
    enum {
        STAGE_NONE,
        STAGE_OPENS,
        STAGE_CLOSES,
    } stage;
    uint8_t session; /* that it opens or closes */
    uint8_t source;  /* of a call that both sends and receives */
    uint8_t target;  /* of a one-sided call: a rank of its window */
    uint8_t peer, root, communicator, request, requests;
    uint8_t reduces_to, flag, indices, done_count; /* only a trace needs these */
    bool sends, among_neighbours, only_looks, is_recent, has_large_form;
    bool makes_group; /* its last argument is a new communicator */
    struct supply supply, instead;
    enum {
        REQUEST_NONE,
        REQUEST_MAKES,
        REQUEST_PERSISTS,
        REQUEST_STARTS, /* from here on, the request exists before the call */
        REQUEST_AWAITS,
        REQUEST_COMPLETES,
        REQUEST_CANCELS,
        REQUEST_FREES,
    } request_use;
};

struct call {
    const struct function *function;
    enum binding binding;
    word *words;
};

static inline bool is_from_c(const struct call *call)
{
    return call->binding <= BINDING_C_LARGE;
}

/* What a call, or a request, moves. */
struct traffic {
    int peer;
    bool sends;
    bool is_real; /* false if its peer is MPI_PROC_NULL */
    /* Set only for a trace. */
    bool is_collective;
    uint32_t group;
    int tag, root;
    int64_t bytes;
};

extern const struct function functions[FUNCTION_COUNT];
extern struct mpi_stats *stats;
/* NULL until MPI is initialised, and for good if none fits. */
extern const struct adapter *_Atomic adapter;
extern struct world world; /* valid with the adapter */

/* stages.c: MPI is open from the first MPI_Init or session to the end of the last. */
/* Whether this call is the one that first opens MPI, or one that closes it. */
APART bool stage_is_edge(const struct function *function);
/* After an opening call has succeeded. */
APART void stage_open(const struct call *call);
/* Before a closing call. */
APART void stage_close(const struct call *call);
/* For any other call, while there is no adapter: another tool may have taken MPI_Init from us. */
APART void stage_assume_open(void);

/* imports.c */
/* Hides the wrappers of functions that the MPI lacks. Acts once, if an MPI is loaded. */
void imports_retract(void);
/* Tells the agent of functions whose calls go to another tool, and past us. */
void imports_check_rivals(void);

/* library.c */
/* What a real MPI has, and the serial stand-ins of some libraries do not. */
#define MARK_OF_MPI "PMPI_Finalize"

struct definition {
    void *address;
    bool is_mpi;
    bool is_global; /* every caller gets the same */
};

/* The definition that the code at `caller` would have got without ours. */
struct definition library_symbol(const char *name, const void *caller);
bool library_is_ours(const void *address);
/* A handle of the object that holds the address; NULL for the program itself. */
void *library_handle(const void *address);
/* Finds the adapter, or tells the agent why there is none. */
const struct adapter *library_adapter(void);
/* The object's segment of that type that holds the address, or NULL. */
const Elf64_Phdr *library_segment(const struct dl_phdr_info *object, uint32_t type, word address);
/* Fills in the object and offset of an address. */
void library_locate(const void *address, struct mpi_site *site);

/* stats.c */
/* Whether several threads may be in MPI at once. Until that is known, they may. */
extern _Atomic bool concurrent;
void stats_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct mpi_site *stats_site(enum mpi_function function, const void *return_address, uint16_t phase);
void stats_enter_traffic(struct mpi_site *site, struct traffic traffic, int64_t ticks);

/* Returns the sum. A locked instruction costs as much as the rest of a call's bookkeeping. */
__attribute__((always_inline)) static inline int64_t stats_add(_Atomic int64_t *total,
                                                               int64_t amount)
{
    if (atomic_load_explicit(&concurrent, memory_order_relaxed))
        return atomic_fetch_add(total, amount) + amount;
    int64_t sum = atomic_load_explicit(total, memory_order_relaxed) + amount;
    atomic_store_explicit(total, sum, memory_order_relaxed);
    return sum;
}

/* arguments.c; these need the adapter */
/* After the call has succeeded. */
struct traffic call_traffic(const struct call *call);
int call_source(const struct call *call);
int call_int(const struct call *call, int position);
const int *call_output(const struct call *call, int position);
word call_communicator(const struct call *call);
word call_new_communicator(const struct call *call);
word call_session(const struct call *call);
int call_request_count(const struct call *call);
word call_request(const struct call *call, int index);

/* requests.c */
void request_note_peer(word request, int peer);
/* A request that was noted long ago may have been forgotten: NO_PEER. */
int request_peer(word request);
/* What each start of a persistent request moves. */
APART void request_persist(word request, struct traffic traffic);
APART struct traffic request_traffic(word request);
APART void request_forget(word request);

/* tracing.c */
APART void trace_before(const struct call *call);
/* `traffic` is NULL if the arguments cannot be read. */
APART void trace_after(const struct call *call, const struct traffic *traffic, int64_t start,
                       int64_t ticks);

/* phases.c */
/* NULL until phases_open, and for good if the agent offers none. */
extern struct markers *_Atomic markers;
void phases_open(void);
void phases_begin_level(int level);
APART void phases_end_level(void);
/* The path of all phases that hold the calling thread. It needs the markers. */
APART uint16_t phases_current(void);

/* intercept.c */
/* clang-format off */
/* Each wrapper takes as many words as the longest function has. On x86-64 and aarch64 the surplus
 * is just the caller's registers and stack, read and passed on unseen. That covers the hidden
 * lengths of Fortran's strings too. */
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m, word n
/* clang-format on */
typedef int entry_point(PARAMETERS);
int intercept(enum mpi_function id, enum binding binding, const void *return_address, word *words);
int intercept_pcontrol(enum binding binding, const void *return_address, const word *words);

#endif
