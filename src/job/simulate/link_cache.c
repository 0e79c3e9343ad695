#include "job/simulate/link_cache.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"
#include "job/installed.h"
#include "job/simulate/ping_pong.h"
#include "process/helper.h"

#define FRESH_SECONDS (7 * 86400)
#define TRANSPORT_VARIABLES                                                                  \
    "OMPI_MCA_* UCX_* FI_* I_MPI_* MPICH_* MPIR_CVAR_* SLURM_JOB_NODELIST=* PBS_NODEFILE=* " \
    "LOADEDMODULES=*"

static struct path cache_path(const char *const *words)
{
    struct buffer key = {0};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    buffer_add_text(&key, host);
    for (; *words; words++)
        buffer_printf(&key, " %s", *words);
    for (char **variable = environ; *variable; variable++)
        if (text_matches_any(*variable, TRANSPORT_VARIABLES))
            buffer_printf(&key, " %s", *variable);
    struct path name = path_of("link-%016" PRIx64 ".json", hash_bytes(key.data, key.size));
    buffer_free(&key);
    return user_cache_path(name.text);
}

/* A launcher may put its own words before and after a rank's. */
static bool read_result(const struct buffer *text, struct measured_link *link, struct pool *strings)
{
    const char *start = strstr(buffer_text(text), "{\"latency\"");
    json_t *json = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    link_from_json(link, json, strings);
    json_decref(json);
    return link->is_known;
}

int link_of_launch(const struct launch_line *line, void (*starting)(void),
                   struct measured_link *link, struct pool *strings, struct error *err)
{
    if (line->interpreter || text_equal(line->launcher, "torchrun"))
        return error_set(err, "torchrun starts no MPI");
    if (text_equal(line->launcher, "srun") && !getenv("SLURM_JOB_ID"))
        return error_set(
            err, "outside an allocation, a ping-pong would have to queue as a job of its own");
    struct path self = own_path();
    const char **words =
        launch_line_replace(line, (const char *[]){self.text, "ping-pong", "--json", NULL});
    struct path cache = cache_path(words);
    struct buffer text = {0};
    struct stat status;
    struct error ignored;
    int result = 0;
    if (stat(cache.text, &status) == 0 && time(NULL) - status.st_mtime < FRESH_SECONDS)
        file_read(cache.text, 0, MIB, &text, &ignored);
    if (!read_result(&text, link, strings) || link->quality != QUALITY_MEASURED) {
        if (starting)
            starting();
        buffer_truncate(&text, 0);
        result = helper_capture(words, 1000 * PING_PONG_SECONDS, &text, err);
        if (read_result(&text, link, strings) && link->quality == QUALITY_MEASURED &&
            directory_create(path_parent(cache.text).text, &ignored) == 0)
            file_replace(cache.text, &text, &ignored);
    }
    buffer_free(&text);
    free(words);
    if (link->is_known)
        return 0;
    return result < 0
               ? error_wrap(err, "a ping-pong")
               : error_set(err, "the ping-pong's result did not reach the launcher's output");
}
