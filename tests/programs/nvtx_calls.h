/* The NVTX calls that the tests make: from NVIDIA's header with -DREAL_NVTX, and else through its
 * binary interface, as that header would make them. Call nvtxInitialize first. */
#ifndef NVTX_CALLS_H
#define NVTX_CALLS_H

#ifdef REAL_NVTX
#include <nvtx3/nvToolsExt.h>
#else
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

typedef void *nvtxDomainHandle_t;
typedef struct {
    uint16_t version, size;
    uint32_t unused[7];
    int32_t messageType;
    union {
        const char *ascii;
        const wchar_t *unicode;
        void *registered;
    } message;
} nvtxEventAttributes_t;

typedef void (*nvtx_function)(void);
static nvtx_function nvtx_functions[2][16];

static long nvtx_nothing(void)
{
    return -2;
}

static int nvtx_table(int module, nvtx_function ***table, unsigned *count)
{
    static nvtx_function *tables[2][16];
    for (int i = 1; i < 16; i++)
        tables[module == 5][i] = &nvtx_functions[module == 5][i];
    *table = tables[module == 5];
    *count = 16;
    return module == 1 || module == 5;
}

static const void *nvtx_export(uint32_t id)
{
    static const struct {
        size_t size;
        __typeof__(nvtx_table) *table;
    } callbacks = {sizeof callbacks, nvtx_table};
    return id == 1 ? &callbacks : NULL;
}

static void nvtxInitialize(const void *reserved)
{
    (void)reserved;
    for (int i = 0; i < 32; i++)
        nvtx_functions[i / 16][i % 16] = (nvtx_function)nvtx_nothing;
    const char *path = getenv("NVTX_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_LAZY) : NULL;
    int (*start)(__typeof__(nvtx_export) *) = tool ? dlsym(tool, "InitializeInjectionNvtx2") : NULL;
    if (start && !start(nvtx_export))
        dlclose(tool);
}

#define NVTX_CALL(table, index, result, ...) ((result(*)(__VA_ARGS__))nvtx_functions[table][index])
#define nvtxRangeStartA NVTX_CALL(0, 5, uint64_t, const char *)
#define nvtxRangeStartW NVTX_CALL(0, 6, uint64_t, const wchar_t *)
#define nvtxRangeStartEx NVTX_CALL(0, 4, uint64_t, const nvtxEventAttributes_t *)
#define nvtxRangeEnd NVTX_CALL(0, 7, void, uint64_t)
#define nvtxRangePushEx NVTX_CALL(0, 8, int, const nvtxEventAttributes_t *)
#define nvtxRangePushA NVTX_CALL(0, 9, int, const char *)
#define nvtxRangePushW NVTX_CALL(0, 10, int, const wchar_t *)
#define nvtxRangePop NVTX_CALL(0, 11, int, void)
#define nvtxDomainRangeStartEx NVTX_CALL(1, 2, uint64_t, void *, const nvtxEventAttributes_t *)
#define nvtxDomainRangeEnd NVTX_CALL(1, 3, void, void *, uint64_t)
#define nvtxDomainRangePushEx NVTX_CALL(1, 4, int, void *, const nvtxEventAttributes_t *)
#define nvtxDomainRangePop NVTX_CALL(1, 5, int, void *)
#define nvtxDomainRegisterStringA NVTX_CALL(1, 10, void *, void *, const char *)
#define nvtxDomainRegisterStringW NVTX_CALL(1, 11, void *, void *, const wchar_t *)
#define nvtxDomainCreateA NVTX_CALL(1, 12, void *, const char *)
#define nvtxDomainCreateW NVTX_CALL(1, 13, void *, const wchar_t *)
#endif

#endif
