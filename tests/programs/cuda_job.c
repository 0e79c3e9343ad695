/* Usage: cuda_job SCENE [COUNT]. A CUDA program on the stand-ins. As a library, it is what Python
 * would load out of sight of the rest; with -DLOADER it is the program that does so. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef LOADER
int main(int argc, char **argv)
{
    void *job = dlopen("./libjob.so", RTLD_NOW | RTLD_LOCAL);
    return job ? ((int (*)(int, char **))dlsym(job, "main"))(argc, argv) : puts(dlerror());
}
#else
#include <cupti.h>

#include "stand_in_cuda.h"

#define GEMM "_Z4gemmIfEvPT_i"

static void step(void)
{
    cuda_launch(WORK_UPLOAD, NULL, 7, 50000);
    cuda_launch(WORK_MEMSET, NULL, 7, 2000);
    cuda_launch(WORK_PEER_COPY, NULL, 7, 3000);
    for (int i = 0; i < 3; i++) {
        cuda_launch(WORK_QUESTION, NULL, 0, 0);
        cuda_launch(WORK_KERNEL, GEMM, 7, 100000);
    }
    cuda_launch(WORK_DRIVER_KERNEL, "triton_poi_fused_all_reduce_0", 7, 10000);
    cuda_synchronise();
}

/* Rank 1 sleeps before each step's first collective. */
static int communicate(int steps)
{
    int comm[2] = {setting("OMPI_COMM_WORLD_RANK", 0), 2}, failures = 0;
    for (int i = 0; i < steps; i++) {
        step();
        usleep(comm[0] ? 100000 : 0);
        failures += ncclAllReduce(NULL, NULL, 1000000, 7, 3, comm, NULL) != 0;
        failures += ncclReduceScatter(NULL, NULL, 500, 9, 0, comm, comm) != 0;
        ncclGroupStart();
        for (int peer = 0; peer < 2; peer++)
            failures +=
                ncclSend(NULL, 64, 4, peer, comm, NULL) + ncclRecv(NULL, 64, 4, peer, comm, NULL);
        failures += ncclGroupEnd() + ncclBcast(NULL, 25, 7, 0, comm, NULL);
        cuda_synchronise();
    }
    return failures + (ncclAllReduce(NULL, NULL, 1, 7, 0, comm, NULL) != 4);
}

#ifdef PROFILES
static uint8_t own_buffer[1 << 16];
static int own_kernels, own_others, strange_buffers;

static void request_own(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = own_buffer;
    *size = sizeof own_buffer;
    *most_records = 0;
}

static void complete_own(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                         size_t used)
{
    strange_buffers += buffer != own_buffer;
    for (CUpti_Activity *record = NULL;
         cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
        ++*(record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? &own_kernels : &own_others);
}

/* It profiles two steps, after so many without. */
static int profile_itself(int steps_before)
{
    CUpti_SubscriberHandle subscriber;
    CUpti_ActivityThreadIdType thread_ids;
    if (steps_before)
        cuda_start();
    for (int i = 0; i < steps_before; i++)
        step();
    int result = cuptiSubscribe(&subscriber, NULL, NULL);
    result |= cuptiActivityRegisterCallbacks(request_own, complete_own);
    result |= cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    if (!steps_before)
        cuda_start();
    step();
    step();
    result |= cuptiActivityFlushAll(0) | cuptiGetThreadIdType(&thread_ids);
    printf("%d kernels, %d others, %d strange buffers, thread ids %d\n", own_kernels, own_others,
           strange_buffers, thread_ids);
    return result;
}
#endif

int main(int argc, char **argv)
{
    int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 10;
#ifdef PROFILES
    if (strcmp(argv[1], "profile") == 0)
        return profile_itself(count);
#endif
    cuda_start();
    if (strcmp(argv[1], "communicate") == 0)
        return communicate(count);
    for (int i = 0; i < count; i++) {
        if (strcmp(argv[1], "bursts") == 0 && i % 1000 == 0)
            usleep(5000);
        if (strncmp(argv[1], "burst", 5) == 0)
            cuda_launch(WORK_KERNEL, GEMM, 7, 10);
        else
            step();
        if (strcmp(argv[1], "pause") == 0)
            usleep(100000);
        if (strcmp(argv[1], "fork") == 0 && fork() == 0)
            exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    if (strcmp(argv[1], "vanish") == 0) {
        sleep(3);
        _exit(3);
    }
    return 0;
}
#endif
