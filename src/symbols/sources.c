#include "symbols/sources.h"

#include <fts.h>
#include <md5.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define MAX_SOURCE_BYTES (32 * MIB)
#define MAP_IT "'firn report --resolve --source-map OLD=NEW'"
enum {
    MAX_LISTED_FILES = 200000
};

struct sources {
    const struct source_search *search;
    struct pool strings;
    ARRAY(const char *) listing; /* the repository's files */
    bool listed;
    struct buffer content;
    struct source_text text;
};

struct sources *sources_open(const struct source_search *search)
{
    struct sources *sources = memory_new(1, sizeof *sources);
    sources->search = search;
    return sources;
}

void sources_close(struct sources *sources)
{
    if (!sources)
        return;
    pool_free(&sources->strings);
    array_free(&sources->listing);
    array_free(&sources->text.lines);
    buffer_free(&sources->content);
    free(sources);
}

static void list_repository(struct sources *sources)
{
    sources->listed = true;
    char *roots[] = {(char *)sources->search->repository, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
    if (!tree)
        return;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && entry->fts_level > 0 &&
            text_matches_any(entry->fts_name, ".* node_modules"))
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F || entry->fts_info == FTS_NSOK)
            *array_push(&sources->listing) = pool_add(&sources->strings, entry->fts_path);
        if (sources->listing.count > MAX_LISTED_FILES) {
            sources->listing.count = 0; /* a part of the tree cannot show that a match is unique */
            break;
        }
    }
    fts_close(tree);
}

static size_t find_by_base_name(struct sources *sources, const char *path, struct path *found)
{
    if (!sources->listed)
        list_repository(sources);
    size_t matches = 0;
    array_each (candidate, &sources->listing) {
        if (strcmp(path_base(*candidate), path_base(path)) == 0) {
            *found = path_of("%s", *candidate);
            matches++;
        }
    }
    return matches;
}

/* A rule matches whole directories: /build/app is no prefix of /build/apple. */
static bool apply_rule(const struct path_rule *rule, const char *path, struct path *mapped)
{
    size_t length = strlen(rule->from);
    while (length && rule->from[length - 1] == '/')
        length--;
    if (strncmp(path, rule->from, length) != 0 || (path[length] != '/' && path[length]))
        return false;
    *mapped = path_of("%s%s", rule->to, path + length);
    return true;
}

static void split_lines(struct sources *sources)
{
    char *rest = (char *)text_after_bom(buffer_text(&sources->content));
    while (*rest) {
        char *line = rest;
        rest += strcspn(rest, "\r\n");
        size_t ending = text_starts_with(rest, "\r\n") ? 2 : *rest != '\0';
        *rest = '\0';
        rest += ending;
        *array_push(&sources->text.lines) = line;
    }
}

/* A file that exists but is refused leaves its reason in the note. */
static bool try_file(struct sources *sources, const char *name, struct source_file file,
                     int64_t binary_mtime_ns)
{
    struct path path = path_join(sources->search->directory, name);
    struct stat status;
    struct error err;
    char md5[MD5_DIGEST_STRING_LENGTH];
    if (stat(path.text, &status) < 0)
        return false;
    buffer_truncate(&sources->content, 0);
    if (file_read(path.text, 0, MAX_SOURCE_BYTES, &sources->content, &err) < 0) {
        sources->text.note = pool_add(&sources->strings, err.text);
        return false;
    }
    MD5Data((const uint8_t *)buffer_text(&sources->content), sources->content.size, md5);
    if (file.md5 && strcmp(md5, file.md5) != 0) {
        sources->text.note = pool_printf(
            &sources->strings,
            "'%s' is not the file that was compiled: its MD5 differs; rebuild, or give the "
            "original with --source-map",
            path.text);
        return false;
    }
    sources->text.note = NULL;
    if (!file.md5 && timespec_ns(status.st_mtim) > binary_mtime_ns)
        sources->text.note =
            pool_printf(&sources->strings, "'%s' is newer than the %s: its lines may have moved",
                        path.text, text_ends_with(path.text, ".py") ? "run's start" : "binary");
    split_lines(sources);
    return true;
}

const struct source_text *sources_read(struct sources *sources, struct source_file file,
                                       int64_t binary_mtime_ns, bool users_own)
{
    const struct source_search *search = sources->search;
    struct source_text *text = &sources->text;
    text->lines.count = 0;
    text->note = NULL;
    if (try_file(sources, file.path, file, binary_mtime_ns))
        return text;
    struct path other;
    for (size_t i = search->rule_count; i-- > 0;)
        if (apply_rule(&search->rules[i], file.path, &other) &&
            try_file(sources, other.text, file, binary_mtime_ns))
            return text;

    size_t matches =
        users_own && search->repository ? find_by_base_name(sources, file.path, &other) : 0;
    if (matches == 1 && try_file(sources, other.text, file, binary_mtime_ns))
        return text;
    if (!text->note && matches > 1)
        text->note = pool_printf(&sources->strings,
                                 "'%s' was not found, and %zu files in the repository have its "
                                 "name; choose one with " MAP_IT,
                                 file.path, matches);
    if (!text->note)
        text->note = pool_printf(&sources->strings,
                                 "'%s' was not found; give its place with " MAP_IT, file.path);
    return text;
}
