#include "sim/mapping.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "comm/picoseconds.h"
#include "comm/trace_set.h"
#include "format/number.h"
#include "format/saved_text.h"

#define MOST_MAPPING_BYTES (256 * MIB)
#define SEPARATORS ",; \t\r\""
#define NO_SERVER UINT32_MAX

enum {
    MOST_FIELDS = 4
};

struct mapping {
    struct placement *placement;
    int32_t *rank_of_server; /* the rank plus 1; 0 for none */
    bool is_in_groups, has_rows;
};

static int read_location(struct mapping *mapping, const double *fields, size_t count,
                         struct error *err)
{
    struct placement *placement = mapping->placement;
    if (count != 2 && count != 4)
        return error_set(
            err,
            "it has %zu numbers; write 'rank, serverId' or 'rank, serverId, groupId, subgroupId'",
            count);
    for (size_t i = 0; i < count; i++)
        if (fields[i] > UINT32_MAX || fields[i] != floor(fields[i]))
            return error_set(
                err,
                "%.15g is no whole number below 2^32; a line with '@' must come before the groups",
                fields[i]);
    if (fields[0] >= placement->ranks)
        return error_set(err, "there is no rank %.0f; the traces have 0 to %d", fields[0],
                         placement->ranks - 1);
    if (fields[1] >= MOST_RANKS)
        return error_set(err, "server %.0f is past the limit; number the servers below %d",
                         fields[1], MOST_RANKS);
    int32_t rank = (int32_t)fields[0], *holder = &mapping->rank_of_server[(size_t)fields[1]];
    struct rank_location *location = &placement->locations[rank];
    if (location->server != NO_SERVER)
        return error_set(err, "rank %d has a server already; list each rank once", rank);
    if (*holder)
        return error_set(err,
                         "server %.0f is that of rank %d already; each rank needs its own, as a "
                         "server is one GPU",
                         fields[1], *holder - 1);
    *holder = rank + 1;
    *location = (struct rank_location){(uint32_t)fields[1], (uint32_t)fields[3]};
    if (count == 4) {
        uint64_t id = (uint64_t)fields[2];
        const struct scale_up_group *group = map_add(&placement->groups, &id, NULL);
        location->group = 1 + (uint32_t)map_index(&placement->groups, group);
    }
    placement->servers =
        location->server < placement->servers ? placement->servers : location->server + 1;
    return 0;
}

static int read_group(struct mapping *mapping, const double *fields, size_t count,
                      struct error *err)
{
    if (count != 4 || fields[0] > UINT32_MAX || fields[0] != floor(fields[0]) || fields[1] < 1e-6 ||
        fields[2] > 1e9 || fields[3] > 1e9)
        return error_set(err, "write 'groupId, bandwidthGbps, switchLatencyNs, cableLatencyNs', "
                              "with a bandwidth above 0 and a point in any fraction");
    struct scale_up_group *group =
        map_add(&mapping->placement->groups, &(uint64_t){(uint64_t)fields[0]}, NULL);
    if (group->bandwidth > 0)
        return error_set(err, "group %.0f is described already; remove one of the lines",
                         fields[0]);
    *group =
        (struct scale_up_group){group->key, fields[1] * 1e9 / 8, llround(fields[2] * PS_PER_NS),
                                llround(fields[3] * PS_PER_NS)};
    return 0;
}

/* Whether the line is a heading, as opposed to a row with one bad cell. */
static bool is_title(const char *line)
{
    size_t words = 0, numbers = 0;
    for (const char *at = line; *(at += strspn(at, SEPARATORS));
         at += strcspn(at, SEPARATORS), words++)
        numbers += isdigit((unsigned char)*at) != 0;
    return isalpha((unsigned char)*line) && (!numbers || (words != 2 && words != MOST_FIELDS));
}

/* Whether a heading shows that the rank is not the first column. */
static bool is_swapped(const char *title)
{
    const char *rank = strcasestr(title, "rank");
    return rank && (strcasestr(title, "server") == title || rank > title + strcspn(title, ",;\t"));
}

/* Both parts of the file, ranks and groups, may begin with a heading. */
static int read_line(struct mapping *mapping, char *line, struct error *err)
{
    line += strspn(line, SEPARATORS);
    if (*line == '@' && !mapping->is_in_groups) {
        mapping->is_in_groups = true;
        mapping->has_rows = false;
    }
    line[strcspn(line, mapping->is_in_groups ? "#@" : "#")] = '\0';
    if (!mapping->has_rows && is_title(line))
        return !mapping->is_in_groups && is_swapped(line)
                   ? error_set(err, "the rank must be the first column, and the server the second; "
                                    "begin a comment with '#'")
                   : 0;
    double fields[MOST_FIELDS] = {0};
    size_t count = 0;
    bool may_group_digits = strchr(line, ';'); /* semicolons suggest 1.000 for 1000 */
    for (char *rest, *end, *word = strtok_r(line, SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest)) {
        double value = fields[count++ % MOST_FIELDS] = strtod(word, &end);
        if (*end || !(value >= 0 && value < 1e18))
            return error_set(err, "'%.40s' is no number from 0; begin a comment with '#'", word);
        if (may_group_digits && number_mark(word, strlen(word)) == MARK_UNCLEAR)
            return error_set(err, "'%s' may be %g or %g; write one of those", word, value,
                             1000 * value);
    }
    if (!count)
        return 0;
    mapping->has_rows = true;
    return mapping->is_in_groups ? read_group(mapping, fields, count, err)
                                 : read_location(mapping, fields, count, err);
}

static int check_whole(const struct placement *placement, struct error *err)
{
    for (int32_t rank = 0; rank < placement->ranks; rank++)
        if (placement->locations[rank].server == NO_SERVER)
            return error_set(err, "rank %d has no line; list every rank once", rank);
    map_each (struct scale_up_group, group, &placement->groups)
        if (group->bandwidth <= 0)
            return error_set(err,
                             "group %" PRIu64
                             " is not described; after a line with '@', add 'groupId, "
                             "bandwidthGbps, switchLatencyNs, cableLatencyNs'",
                             group->key);
    return 0;
}

static int read_mapping(struct placement *placement, const struct saved_text *text,
                        struct error *err)
{
    struct mapping mapping = {placement, memory_new(MOST_RANKS, sizeof(int32_t))};
    for (int32_t rank = 0; rank < placement->ranks; rank++)
        placement->locations[rank].server = NO_SERVER;
    struct buffer copy = {0};
    buffer_add(&copy, text->start, (size_t)(text->end - text->start));
    int result = 0;
    size_t number = 1;
    for (char *rest = copy.data, *line; result == 0 && (line = strsep(&rest, "\n")); number++)
        if (read_line(&mapping, line, err) < 0)
            result = error_wrap(err, "line %zu", number);
    buffer_free(&copy);
    free(mapping.rank_of_server);
    return result < 0 ? -1 : check_whole(placement, err);
}

int mapping_load(struct placement *placement, const char *path, struct error *err)
{
    struct saved_text text;
    int result = saved_text_open(&text, path, MOST_MAPPING_BYTES, err);
    if (result == 0 && read_mapping(placement, &text, err) < 0)
        result = error_wrap(err, "%s", path);
    saved_text_close(&text);
    return result;
}
