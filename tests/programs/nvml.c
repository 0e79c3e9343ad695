/* Stands in for libnvidia-ml.so.1. Each answer is the file $GPUS/INDEX/NAME: a number, or ! and a
 * status. A missing file is "not supported"; the file `lost` fails all, and `stall` delays.
 * With -DOLD it has only the names of an old driver. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static FILE *open_answer(const void *gpu, const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%d/%s", getenv("GPUS"), (int)(intptr_t)gpu - 1, name);
    return fopen(path, "r");
}

static int read_answer(const void *gpu, const char *name, unsigned long long *number)
{
    char text[64] = "!3";
    FILE *file = open_answer(gpu, name);
    if (file && !fgets(text, sizeof text, file))
        snprintf(text, sizeof text, "!999");
    if (file)
        fclose(file);
    if (*text == '!')
        return (int)strtol(text + 1, NULL, 10);
    *number = strtoull(text, NULL, 0);
    return 0;
}

static int ask(const void *gpu, const char *name, unsigned long long *number)
{
    unsigned long long other = 0;
    if (read_answer(gpu, "stall", &other) == 0)
        sleep((unsigned)other);
    return read_answer(gpu, "lost", &other) == 0 ? 15 : read_answer(gpu, name, number);
}

static int ask_small(const void *gpu, const char *name, unsigned *number)
{
    unsigned long long wide = 0;
    int status = ask(gpu, name, &wide);
    *number = (unsigned)wide;
    return status;
}

int nvmlInit_v2(void)
{
    unsigned milliseconds;
    if (ask_small((void *)1, "init_ms", &milliseconds) == 0)
        usleep(1000 * milliseconds);
    return ask_small((void *)1, "init", &(unsigned){0});
}

const char *nvmlErrorString(int status)
{
    return status == 4 ? "Insufficient Permissions" : "Unknown Error";
}

int nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    return snprintf(text, size, "570.1") < 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    return ask_small((void *)1, "count", count);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, intptr_t *gpu)
{
    *gpu = index + 1;
    return 0;
}

int nvmlDeviceGetName(void *gpu, char *text, unsigned size)
{
    return !gpu || snprintf(text, size, "NVIDIA \"H100\"") < 0;
}

int nvmlDeviceGetUUID(void *gpu, char *text, unsigned size)
{
    return snprintf(text, size, "GPU-ab%d00000-0000-0000-0000-000000000009",
                    (int)(intptr_t)gpu - 1) < 0;
}

int nvmlDeviceGetUtilizationRates(void *gpu, unsigned rates[2])
{
    rates[1] = 7;
    return ask_small(gpu, "busy", rates);
}

int nvmlDeviceGetPowerUsage(void *gpu, unsigned *milliwatts)
{
    return ask_small(gpu, "power", milliwatts);
}

int nvmlDeviceGetTotalEnergyConsumption(void *gpu, unsigned long long *millijoules)
{
    return ask(gpu, "energy", millijoules);
}

int nvmlDeviceGetClockInfo(void *gpu, int which, unsigned *megahertz)
{
    return ask_small(gpu, which == 1 ? "clock" : "other_clock", megahertz);
}

int nvmlDeviceGetTotalEccErrors(void *gpu, int uncorrected, int aggregate,
                                unsigned long long *count)
{
    return aggregate ? 3 : ask(gpu, uncorrected ? "uncorrected" : "corrected", count);
}

int nvmlDeviceGetComputeRunningProcesses_v2(void *gpu, unsigned *count, unsigned *first_pid)
{
    *count = ask_small(gpu, "pid", first_pid) == 0;
    return 0;
}

#ifdef OLD
int nvmlDeviceGetMemoryInfo(void *gpu, unsigned long long total_free_used[3])
{
    total_free_used[0] = 8000;
    return ask(gpu, "memory", &total_free_used[2]);
}

int nvmlDeviceGetTemperature(void *gpu, int sensor, unsigned *celsius)
{
    return sensor ? 2 : ask_small(gpu, "heat", celsius);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *gpu, unsigned long long *bits)
{
    return ask(gpu, "reasons", bits);
}
#else
int nvmlDeviceGetMemoryInfo_v2(void *gpu, unsigned long long words[5])
{
    words[1] = 8000;
    return (uint32_t)words[0] != 0x02000028 ? 25 : ask(gpu, "memory", &words[4]);
}

int nvmlDeviceGetTemperatureV(void *gpu, unsigned words[3])
{
    return words[0] != 0x0100000c ? 25 : ask_small(gpu, "heat", &words[2]);
}

int nvmlDeviceGetCurrentClocksEventReasons(void *gpu, unsigned long long *bits)
{
    return ask(gpu, "reasons", bits);
}

int nvmlDeviceGetRemappedRows(void *gpu, unsigned *corrected, unsigned *uncorrected,
                              unsigned *is_pending, unsigned *has_failed)
{
    *corrected = *uncorrected = *is_pending = 1;
    return ask_small(gpu, "remap_failed", has_failed);
}

int nvmlDeviceGetPcieReplayCounter(void *gpu, unsigned *count)
{
    return ask_small(gpu, "replays", count);
}

int nvmlDeviceGetFieldValues(void *gpu, int count, unsigned words[10])
{
    words[7] = words[0] == 82 ? (unsigned)ask_small(gpu, "memory_heat", &words[8]) : 3;
    return count != 1;
}
#endif
