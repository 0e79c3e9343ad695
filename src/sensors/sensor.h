/* A source of readings. Each runs in a thread of its own, and may take as long as it likes. A new
 * one is a file, and a row in sensor_pool.c. */
#ifndef FIRN_SENSORS_SENSOR_H
#define FIRN_SENSORS_SENSOR_H

#include "base/error.h"
#include "sensors/readings.h"

/* Whose processes to look for. */
struct sensor_options {
    const char *run;   /* those of this run, as FIRN_RUN names it; NULL for the scheduler's jobs */
    const char *jobid; /* of that run */
};

struct sensor {
    const char *name;
    size_t state_size; /* the state starts zeroed, and lasts as long as the process */
    /* False if there is nothing to read; with a message, if the node has the hardware all the same.
     * A monitor then calls it again, with the state as it was left. May be NULL. */
    bool (*open)(void *state, const struct sensor_options *options, struct error *why_not);
    void (*read)(void *state, struct readings *out);
    /* Called after each read, once the readings have their time. It must not block. May be NULL. */
    void (*settle)(void *state, struct readings *readings);
};

extern const struct sensor host_sensor, infiniband_sensor, slingshot_sensor, cray_sensor,
    rapl_sensor, nvml_sensor, amdgpu_sensor, jobs_sensor;

/* By its device file, and so even where NVML cannot be loaded. */
bool has_nvidia_driver(void);

#define CRAY_COUNTERS "/sys/cray/pm_counters"
/* Files under a Slingshot card's folder, or that of its network interface. They read COUNT@TIME. */
#define SLINGSHOT_RECEIVED "device/telemetry/hni_sts_rx_ok_octets"
#define SLINGSHOT_SENT "device/telemetry/hni_sts_tx_ok_octets"

#endif
