/* A file's name is a digest of all that its content depends on, so no ID can steer it, and no
 * credential is in it. */
#include <fcntl.h>
#include <math.h>
#include <sha2.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/inspect/inspection.h"
#include "cli/message.h"

#define MOST_BYTES (256 * MIB)
#define REVISION "2" /* raise it when an answer is corrected */
#define SETTLED_SECONDS 30
#define BESIDE_THE_QUESTION "tsdb-url cache-dir refresh output token-file ca-file timeout"

static void add_part(struct buffer *key, const char *text)
{
    buffer_printf(key, "%zu:%s", text ? strlen(text) + 1 : 0, text ? text : "");
}

static bool uses_cache(const struct inspection *inspection)
{
    return option_value(inspection->invocation, "cache-dir") && inspection->jobid &&
           !inspection->run_path;
}

static struct path cache_path(const struct inspection *inspection, bool of_answer)
{
    struct buffer key = {0};
    add_part(&key, FIRN_VERSION "/" REVISION);
    add_part(&key, inspection->server.headers); /* each tenant has its own jobs */
    add_part(&key, inspection->jobid);
    if (inspection->server.url)
        http_add_public_url(&key, inspection->server.url);
    else
        csv_add_fingerprint(&key, inspection->csv_directory);
    each_option (option, inspection->invocation->command)
        if (of_answer && !text_matches_any(option->name, BESIDE_THE_QUESTION))
            add_part(&key, option_value(inspection->invocation, option->name));
    char digest[SHA256_DIGEST_STRING_LENGTH];
    SHA256Data((const uint8_t *)key.data, key.size, digest);
    buffer_free(&key);
    return path_of("%s/%.32s.%s.json", option_value(inspection->invocation, "cache-dir"), digest,
                   of_answer ? inspection->subcommand : "span");
}

static json_t *find(const struct inspection *inspection, bool of_answer)
{
    struct error ignored;
    if (!uses_cache(inspection) || option_value(inspection->invocation, "refresh"))
        return NULL;
    return json_read_file(cache_path(inspection, of_answer).text, O_NOFOLLOW, MOST_BYTES, &ignored);
}

json_t *cache_find_answer(const struct inspection *inspection)
{
    json_t *answer = inspection->format == FORMAT_JSON ? find(inspection, true) : NULL;
    if (json_is_object(answer))
        return answer;
    json_decref(answer);
    return NULL;
}

bool cache_find_span(const struct inspection *inspection, struct span *around)
{
    json_t *json = find(inspection, false);
    *around = (struct span){json_get_number(json, "first"), json_get_number(json, "last")};
    json_decref(json);
    return around->first > 0 && around->last >= around->first;
}

static void keep(struct path path, const json_t *json)
{
    struct buffer text = {0};
    struct error err;
    json_write_exact(&text, json);
    if (directory_create(path_parent(path.text).text, &err) < 0 ||
        file_replace(path.text, &text, &err) < 0)
        say("warning: %s, so this is not cached", err.text);
    buffer_free(&text);
}

void cache_keep(struct inspection *inspection, const json_t *answer)
{
    const struct scope *scope = &inspection->scope;
    /* A collector that pushes may hold its last samples back for a whole push interval. */
    double settling = fmax(SETTLED_SECONDS, fmax(3 * scope->interval, 2 * scope->push_interval));
    if (!uses_cache(inspection) || inspection->source.is_partial ||
        (double)time(NULL) - inspection->job.last <= settling)
        return;
    if (answer)
        keep(cache_path(inspection, true), answer);
    if (inspection->hints.around.last != 0) {
        json_t *span =
            json_pack("{sfsf}", "first", inspection->job.first, "last", inspection->job.last);
        keep(cache_path(inspection, false), span);
        json_decref(span);
    }
}
