#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/map.h"
#include "wire/blocks.h"

enum {
    HEAD_BYTES = 48, /* a block's header, its author, and the type of its next record */
    SEARCH_BYTES = 64 * 1024,
    SEARCH_EFFORT = 16, /* times the file's size, in checksums of what only looks like a block */
};

struct writer {
    struct writer_key {
        int64_t rank, id;
    } key;
    int64_t declarations; /* that were read */
    bool may_have_gap;    /* for a writer that does not number its declarations */
};

struct reader {
    int fd;
    size_t size, effort_left;
    struct buffer block;
    struct map writers;
    struct writer *writer; /* of the block in hand */
    int64_t declaration;   /* the number of its next one */
    journal_visitor *visit;
    void *context;
    struct journal_state *state;
};

static bool decode_fields(struct cursor *fields, struct record *record)
{
    const char *layout = record_layouts[record->type];
    for (size_t i = 0; layout[i]; i++) {
        union field field;
        if (layout[i] == 'n')
            field.number = fields->left ? (int64_t)cursor_varint(fields) : 0;
        else
            field.string = fields->left ? cursor_string(fields) : "";
        memcpy((char *)record + field_offset(i), &field, sizeof field);
    }
    return !fields->failed;
}

/* False for a declaration that was read before, or that would get the number of a lost one. */
static bool is_news(struct reader *reader, const struct record *record)
{
    if (record->type == RECORD_AUTHOR) {
        const struct author_record *author = &record->author;
        reader->writer =
            map_add(&reader->writers, &(struct writer_key){author->rank, author->writer}, NULL);
        reader->declaration = author->first_declaration & INT32_MAX;
    }
    struct writer *writer = reader->writer;
    if (writer && record->type == RECORD_LAUNCH)
        writer->may_have_gap = false;
    if (!writer || !is_declaration(record->type))
        return true;
    if (!writer->key.id)
        return !(writer->may_have_gap && is_numbered(record->type));
    bool is_next = reader->declaration++ == writer->declarations;
    writer->declarations += is_next;
    return is_next;
}

static int visit_block(struct reader *reader, struct error *err)
{
    for (struct cursor in = cursor_over(reader->block.data, reader->block.size); in.left;) {
        uint64_t type = cursor_varint(&in);
        struct cursor fields = cursor_slice(&in, cursor_varint(&in));
        if (!in.failed && (type == 0 || type >= RECORD_TYPE_COUNT))
            continue;
        /* Not zeroed: it is large, and a journal may hold a billion small ones. */
        struct record record;
        record.type = (enum record_type)type;
        record.author = (struct author_record){0};
        if (in.failed || !decode_fields(&fields, &record))
            return error_set(err, "a record is malformed");
        if (is_news(reader, &record) && reader->visit(&record, reader->context, err) < 0)
            return -1;
    }
    return 0;
}

static size_t read_at(const struct reader *reader, size_t offset, void *bytes, size_t size)
{
    ssize_t got = pread(reader->fd, bytes, size, (off_t)offset);
    return got > 0 ? (size_t)got : 0;
}

/* Returns the offset of its end, or 0 if no whole block begins there. */
static size_t read_block(struct reader *reader, size_t offset)
{
    struct block_header header;
    if (read_at(reader, offset, &header, sizeof header) < sizeof header || header.size == 0 ||
        header.size > MAX_BLOCK_BYTES || offset + sizeof header + header.size > reader->size)
        return 0;
    buffer_truncate(&reader->block, 0);
    char *bytes = buffer_extend(&reader->block, header.size);
    return read_at(reader, offset + sizeof header, bytes, header.size) == header.size &&
                   checksum_of(bytes, header.size) == header.checksum
               ? offset + sizeof header + header.size
               : 0;
}

/* The size that a header claims, if an author and a known record follow it; else 0. */
static size_t claimed_size(const char *head, size_t size, struct author_record *author)
{
    if (size <= sizeof(struct block_header) || head[sizeof(struct block_header)] != RECORD_AUTHOR)
        return 0;
    struct cursor in = cursor_over(head, size < HEAD_BYTES ? size : HEAD_BYTES);
    size_t claimed = cursor_uint(&in, sizeof(uint32_t));
    cursor_bytes(&in, sizeof(uint32_t) + 1);
    struct cursor fields = cursor_slice(&in, cursor_varint(&in));
    struct record record = {.type = RECORD_AUTHOR};
    bool is_likely = fields.left && decode_fields(&fields, &record) && !fields.left &&
                     cursor_varint(&in) - 1 < RECORD_TYPE_COUNT - 1 && !in.failed;
    *author = record.author;
    return is_likely && claimed <= MAX_BLOCK_BYTES ? claimed : 0;
}

/* The offset of the next whole block, or the file's size. */
static size_t find_block(struct reader *reader, size_t from)
{
    static char window[SEARCH_BYTES + HEAD_BYTES];
    struct author_record unused;
    for (size_t start = from; start < reader->size; start += SEARCH_BYTES) {
        size_t got = read_at(reader, start, window, sizeof window);
        for (size_t at = 0; at < got && at < SEARCH_BYTES; at++) {
            size_t claimed = claimed_size(window + at, got - at, &unused);
            if (!claimed || start + at + claimed > reader->size || claimed > reader->effort_left)
                continue;
            if (read_block(reader, start + at))
                return start + at;
            reader->effort_left -= claimed;
        }
    }
    return reader->size;
}

/* If the damage is one block whose author still shows, no other writer has lost anything. */
static void note_gap(struct reader *reader, size_t start, size_t end)
{
    char head[HEAD_BYTES];
    struct author_record author = {0};
    size_t claimed = claimed_size(head, read_at(reader, start, head, sizeof head), &author);
    bool is_one_block =
        claimed && end <= start + sizeof(struct block_header) + claimed + MAGIC_SIZE;
    map_each (struct writer, writer, &reader->writers)
        writer->may_have_gap |= !is_one_block || writer->key.rank == author.rank;
    if (!reader->state->skipped_bytes)
        reader->state->first_gap = start;
    reader->state->skipped_bytes += end - start;
}

static int visit_file(struct reader *reader, struct error *err)
{
    char magic[MAGIC_SIZE];
    size_t got = read_at(reader, 0, magic, sizeof magic);
    bool is_other_version = got == MAGIC_SIZE &&
                            memcmp(magic, MAGIC_STEM, strlen(MAGIC_STEM)) == 0 &&
                            magic[strlen(MAGIC_STEM)] >= '2' && magic[strlen(MAGIC_STEM)] <= '9';
    if (is_other_version ||
        (memcmp(magic, MAGIC, got) != 0 && find_block(reader, 0) == reader->size))
        return error_set(err, "it is not a journal that this firn can read");
    for (size_t at = 0, end; at < reader->size; at = end) {
        if (read_at(reader, at, magic, sizeof magic) == MAGIC_SIZE &&
            memcmp(magic, MAGIC, MAGIC_SIZE) == 0) {
            end = at + MAGIC_SIZE;
        } else if ((end = read_block(reader, at))) {
            if (visit_block(reader, err) < 0)
                return -1;
        } else if ((end = find_block(reader, at + 1)) < reader->size) {
            note_gap(reader, at, end);
        } else {
            reader->state->torn = true;
        }
    }
    return 0;
}

/* It only asks. A reader that took the lock would look like a writer to the next, and NFS refuses
 * it to one that may not write. */
static bool has_writer(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool journal_is_growing(const char *path)
{
    struct error ignored;
    int fd = file_open(path, O_NOFOLLOW, &ignored);
    bool growing = fd >= 0 && has_writer(fd);
    if (fd >= 0)
        close(fd);
    return growing;
}

int journal_read(const char *path, journal_visitor *visit, void *context,
                 struct journal_state *state, struct error *err)
{
    *state = (struct journal_state){0};
    struct stat status = {0};
    /* Asked first: NFS shows the whole file only to those who open it after its writer closed. */
    state->growing = journal_is_growing(path);
    int fd = file_open(path, O_NOFOLLOW, err);
    if (fd < 0)
        return -1;
    fstat(fd, &status);
    struct reader reader = {
        .fd = fd,
        .size = (size_t)status.st_size,
        .effort_left = SEARCH_EFFORT * (size_t)status.st_size,
        .writers = MAP_OF(struct writer),
        .visit = visit,
        .context = context,
        .state = state,
    };
    int result = visit_file(&reader, err);
    buffer_free(&reader.block);
    map_free(&reader.writers);
    close(fd);
    return result < 0 ? error_wrap(err, "cannot read '%s'", path) : 0;
}
