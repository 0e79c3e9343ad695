/* As much of CUPTI's binary interface as firn uses, so that it builds without CUDA. Each struct is
 * the start of a record, which later versions only lengthen. tests/programs/stand_in_cupti.c holds
 * all of this against the headers of CUDA 12 and 13. */
#ifndef FIRN_INJECT_CUDA_CUPTI_H
#define FIRN_INJECT_CUDA_CUPTI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FIRST_KNOWN_CUPTI = 18,       /* of CUDA 12.0 */
    FIRST_REFUSABLE_CUPTI = 27,   /* of CUDA 12.9; earlier ones may crash if they get no buffer */
    FIRST_UNKNOWN_CUPTI = 140000, /* of CUDA 14 */
    HAS_SUBSCRIBER = 39,          /* an error */
    FORCED_FLUSH = 1,
    SYSTEM_THREAD_IDS = 1,
    DRIVER_DOMAIN = 1,
    RUNTIME_DOMAIN = 2,
};

enum cupti_kind {
    KIND_MEMCPY = 1,
    KIND_MEMSET = 2,
    KIND_DRIVER = 4,
    KIND_RUNTIME = 5,
    KIND_DEVICE = 8,
    KIND_KERNEL = 10, /* the kind that lets kernels run side by side */
    KIND_PEER_MEMCPY = 22,
};

struct cupti_kernel {
    uint32_t kind, unused[3];
    uint64_t start, end, completed;
    uint32_t device, context, stream, launch_sizes[10], correlation;
    int64_t grid;
    const char *name;
};

/* Of a copy, and but for its first bytes of a memset. */
struct cupti_copy {
    uint32_t kind;
    uint8_t direction, source, destination, flags;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation;
};

struct cupti_peer_copy {
    struct cupti_copy copy; /* but for its correlation */
    uint32_t peers[3], correlation;
};

struct cupti_call {
    uint32_t kind, function;
    uint64_t start, end;
    uint32_t process, thread, correlation;
};

struct cupti_device {
    uint32_t kind, flags;
    uint64_t memory[2];
    uint32_t limits[22], id, has_ecc;
    uint8_t uuid[16];
    const char *name;
    uint8_t is_visible;
};

typedef void buffer_requested(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void buffer_completed(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                              size_t used);

/* Each returns 0 or an error. */
struct cupti {
    int (*version)(uint32_t *version);
    int (*timestamp)(uint64_t *ns);
    int (*function_name)(int domain, uint32_t function, const char **name);
    int (*get_thread_ids)(int *type);
    int (*set_thread_ids)(int type);
    int (*subscribe)(void **subscriber, void (*callback)(void), void *data);
    int (*unsubscribe)(void *subscriber);
    int (*set_callbacks)(buffer_requested *requested, buffer_completed *completed);
    int (*enable)(int kind);
    int (*disable)(int kind);
    int (*next_record)(uint8_t *buffer, size_t used, void **record);
    int (*dropped_records)(void *context, uint32_t stream, size_t *count);
    int (*flush)(uint32_t flags);
    int (*enable_function[RUNTIME_DOMAIN + 1])(uint32_t function,
                                               uint8_t enables); /* NULL in early versions */
};

/* The application's own, or else that of its CUDA. False if there is none. */
bool cupti_load(struct cupti *cupti);

#endif
