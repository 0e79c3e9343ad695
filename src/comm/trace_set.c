#include "comm/trace_set.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/text.h"
#include "comm/chakra.h"
#include "comm/gpu/replay.h"
#include "comm/traced.h"

/* If a set exists in both forms, the one listed first is taken. Any file may also end in .gz. */
static const char *const suffixes[] = {".et", ".json"};

struct member {
    const char *prefix; /* pooled */
    size_t form;
    long rank;
};

typedef ARRAY(struct member) member_list;

static bool parse_name(const char *name, struct member *member, struct pool *strings)
{
    for (size_t form = 0; form < COUNT_OF(suffixes); form++) {
        struct path suffix =
            path_of("%s%s", suffixes[form], text_ends_with(name, ".gz") ? ".gz" : "");
        if (!text_ends_with(name, suffix.text))
            continue;
        const char *end = name + strlen(name) - strlen(suffix.text), *digits = end;
        while (digits > name && isdigit((unsigned char)digits[-1]))
            digits--;
        if (digits == end || digits == name || digits[-1] != '.' ||
            (*digits == '0' && end - digits > 1))
            return false;
        *member = (struct member){pool_add_bytes(strings, name, (size_t)(digits - 1 - name)), form,
                                  strtol(digits, NULL, 10)};
        return true;
    }
    return false;
}

static int by_set_and_rank(const void *a_pointer, const void *b_pointer)
{
    const struct member *a = a_pointer, *b = b_pointer;
    return a->prefix != b->prefix ? strcmp(a->prefix, b->prefix)
           : a->form != b->form   ? COMPARE(a->form, b->form)
                                  : COMPARE(a->rank, b->rank);
}

/* In `wanted`, a NULL prefix and a form of COUNT_OF(suffixes) match anything. */
static member_list list_members(const char *directory, struct member wanted, struct pool *strings)
{
    member_list members = {0};
    struct member member;
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (*entry->d_name != '.' && parse_name(entry->d_name, &member, strings) &&
            (!wanted.prefix || member.prefix == wanted.prefix) &&
            (wanted.form == COUNT_OF(suffixes) || member.form == wanted.form))
            *array_push(&members) = member;
    if (listing)
        closedir(listing);
    array_sort(&members, by_set_and_rank);
    return members;
}

static int take_members(struct trace_set *set, const char *directory, const member_list *members,
                        struct error *err)
{
    const struct member *first = members->items, *last = first + members->count - 1;
    *set = (struct trace_set){path_join(directory, first->prefix), suffixes[first->form]};
    if (first->prefix != last->prefix)
        return error_set(
            err, "'%s' holds several sets of traces, such as '%s' and '%s'; name one, as in '%s'",
            directory, first->prefix, last->prefix, set->prefix.text);
    for (const struct member *member = first; member <= last && member->form == first->form;
         member++) {
        if (member->rank < set->ranks)
            continue; /* the rank has a file with .gz and one without */
        if (member->rank != set->ranks)
            return error_set(err, "'%s' is missing; the ranks of a set run from 0 without a gap",
                             trace_set_path(set, set->ranks).text);
        if (++set->ranks > MOST_RANKS)
            return error_set(err, "'%s' has more than the limit of %d ranks", set->prefix.text,
                             MOST_RANKS);
    }
    return 0;
}

int trace_set_find(struct trace_set *set, const char *given, struct error *err)
{
    struct pool strings = {0};
    struct stat status = {0};
    stat(given, &status);
    struct member wanted = {pool_add(&strings, path_base(given)), COUNT_OF(suffixes)};
    bool is_alone = S_ISREG(status.st_mode) && !parse_name(path_base(given), &wanted, &strings);
    struct path directory = path_parent(given);
    member_list members = list_members(directory.text, wanted, &strings);
    if (!members.count && S_ISDIR(status.st_mode)) {
        directory = path_of("%s", given);
        members = list_members(given, (struct member){NULL, COUNT_OF(suffixes)}, &strings);
    }
    *set = (struct trace_set){path_of("%s", given), .ranks = 1};
    int result = members.count ? take_members(set, directory.text, &members, err)
                 : is_alone    ? 0
                 : access(directory.text, R_OK | X_OK) < 0 && errno != ENOENT
                     ? error_errno(err, "cannot list the traces in '%s'", directory.text)
                     : error_set(err,
                                 "there are no traces at '%s': firn looks for PREFIX.0.et, "
                                 "PREFIX.1.et and so on, or the same in .json. Those of PyTorch's "
                                 "profiler go through 'firn import'",
                                 given);
    array_free(&members);
    pool_free(&strings);
    return result;
}

struct path trace_set_path(const struct trace_set *set, int32_t rank)
{
    if (!set->suffix)
        return set->prefix;
    struct path plain = path_of("%s.%d%s", set->prefix.text, rank, set->suffix),
                packed = path_of("%s.gz", plain.text);
    return !path_exists(plain.text) && path_exists(packed.text) ? packed : plain;
}

int trace_set_load(const struct trace_set *set, int32_t rank, struct buffer *trace,
                   struct error *err)
{
    if (set->traced)
        traced_write(set->traced, rank, trace);
    else if (set->timeline)
        gpu_replay_write(set->timeline, rank, trace);
    else
        return chakra_load(trace_set_path(set, rank).text, trace, err);
    return 0;
}
