#include "job/calibrate.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "job/installed.h"
#include "machine/calibration.h"
#include "process/helper.h"

/* Waiting and measuring together stay under a minute. */
#define WAIT_FOR_OTHERS_NS (15 * NS_PER_S)
enum {
    MEASURING_MS = 40000
};

/* Runs that start together would measure each other. Returns the lock's descriptor, or -1. */
static int wait_for_turn(const struct machine *machine, bool again)
{
    struct path cache = ceilings_cache_path(machine);
    struct error ignored;
    if (!cache.text[0] || directory_create(path_parent(cache.text).text, &ignored) < 0)
        return -1;
    int lock = open(path_of("%s.lock", cache.text).text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    int64_t deadline_ns = now_ns() + WAIT_FOR_OTHERS_NS;
    for (; lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0; poll(NULL, 0, 50)) {
        if (errno != EWOULDBLOCK || !ms_until(deadline_ns)) {
            close(lock);
            return -1;
        }
        directory_refresh(AT_FDCWD, path_parent(cache.text).text);
        if (!again && path_exists(cache.text)) /* else a thousand ranks would queue for it */
            break;
    }
    return lock;
}

static int measure(const struct machine *machine, struct ceilings *ceilings, struct pool *strings,
                   struct error *err)
{
    ceilings_from_theory(ceilings, machine, "calibration did not get to it", strings);
    if (!machine->allowed_cores)
        return error_set(err, "the machine's topology cannot be read");
    const char **argv = calibration_arguments(
        pool_add(strings, installed_path(FILE_CALIBRATOR).text), machine, strings);
    struct buffer output = {0};
    int result = helper_capture(argv, MEASURING_MS, &output, err);
    struct error not_stored;
    if (calibration_apply(ceilings, machine, output.data, strings) > 0 &&
        ceilings_store(ceilings, machine, &not_stored) < 0 && result == 0)
        result = error_set(err, "%s, so each run calibrates again", not_stored.text);
    buffer_free(&output);
    free(argv);
    return result;
}

/* Another node may have stored them a moment ago. */
static bool load_cached(struct ceilings *ceilings, const struct machine *machine,
                        struct pool *strings)
{
    if (ceilings_load(ceilings, machine, strings))
        return true;
    path_refresh(ceilings_cache_path(machine).text);
    return ceilings_load(ceilings, machine, strings);
}

int calibrate(struct calibration *calibration, const struct machine *machine,
              struct ceilings *ceilings, struct pool *strings, struct error *err)
{
    bool takes_cached = calibration->policy != CALIBRATE_AGAIN;
    calibration->was_cached = takes_cached && load_cached(ceilings, machine, strings);
    if (calibration->was_cached)
        return 0;
    if (calibration->policy == CALIBRATE_NEVER) {
        ceilings_from_theory(ceilings, machine, "this machine is not calibrated", strings);
        return 0;
    }
    if (calibration->starting)
        calibration->starting();
    int lock =
        wait_for_turn(machine, !takes_cached || path_exists(ceilings_cache_path(machine).text));
    calibration->was_cached = takes_cached && load_cached(ceilings, machine, strings);
    int result = calibration->was_cached || (lock < 0 && calibration->only_in_turn)
                     ? 0
                     : measure(machine, ceilings, strings, err);
    if (lock >= 0)
        close(lock);
    return result;
}
