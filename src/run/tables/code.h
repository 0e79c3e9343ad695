/* The application's code: modules, functions, loops, addresses and source lines. */
#ifndef FIRN_RUN_TABLES_CODE_H
#define FIRN_RUN_TABLES_CODE_H

#include <stdint.h>

#include "decode/bounds.h"
#include "decode/work.h"

#define KIND_FILE "file"
#define KIND_KERNEL "kernel"
#define KIND_VDSO "vdso"
#define KIND_GENERATED "generated"
#define KIND_UNKNOWN "unknown"
#define KIND_PYTHON "python"

#define GENERATED_CODE "[generated code]"
#define PLT_STUBS "[PLT]"

/* The frames that firn puts into Python stacks, and the module that they lie in. */
#define PYTHON_ITSELF "[python]"
#define PYTHON_IMPORT "[import]"
#define PYTHON_COLLECTION "[garbage collection]"
#define PYTHON_WORKER "[worker process]"
#define PYTHON_LOADER_WORKER "[DataLoader worker]"
/* The package of the interpreter's own binaries. */
#define PACKAGE_INTERPRETER "the interpreter"

/* Patterns for the programs of launchers. */
#define LAUNCHER_PROGRAMS "orterun prte prterun mpirun mpiexec* hydra_pmi_proxy srun"
/* Patterns for the library that holds an MPI's C functions. */
#define MPI_LIBRARIES                                                                \
    "libmpi.so* libmpich.so* libmpi_cray* libmpi_gnu* libmpi_intel* libmpi_nvidia* " \
    "libmpi_ibm.so* libmpi_abi.so*"

#define RESOLUTION_LINE "line"
#define RESOLUTION_FUNCTION "function"
#define RESOLUTION_SYMBOL "symbol"
#define RESOLUTION_UNRESOLVED "unresolved"

struct module_row {
    int64_t id;
    const char *kind, *path, *build_id, *problem;
    const char *package;
};

struct function_row {
    int64_t id, module;
    const char *name, *signature, *resolution;
    int64_t address, size;
    const char *file;
    int64_t line;
    const char *producer;
    int64_t is_unoptimised;
};

struct loop_row {
    int64_t id, function, address, samples, blocks;
    struct work work; /* of one iteration */
    int64_t stride_bytes, footprint_bytes;
    const char *obstacle, *nest_obstacle;
};

struct loop_bounds_row {
    int64_t loop;
    struct bounds bounds;
};

struct location_row {
    int64_t id, function, address;
    int64_t loop;
    const char *callee;
    int64_t follows_gather;
};

struct scope_row {
    int64_t location, depth;
    const char *name, *file;
    int64_t line;
};

struct extract_row {
    int64_t function;
    const char *file;
    int64_t line;
    const char *text;
};

struct extract_note_row {
    int64_t function;
    const char *file, *note;
};

/* The module's base name; for generated code, not that of its perf map. */
const char *module_label(const struct module_row *module);

#endif
