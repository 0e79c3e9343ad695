#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "wire/blocks.h"

enum {
    REPEATS = 2 /* so many blocks in a row can be lost without a declaration */
};

struct declarations {
    struct buffer records;
    int64_t count;
};

struct journal_writer {
    char *path;
    int fd;    /* -1 after a failure */
    int cause; /* the errno of that failure */
    struct author_record author;
    struct buffer block; /* room for the header, then the records */
    struct buffer fields;
    size_t empty_size;                       /* of the block before its first new record */
    struct declarations recent[REPEATS + 1]; /* by block; the last is the one in hand */
};

static const int lacks_of_room[] = {ENOSPC, EDQUOT, EFBIG};

static struct path stop_mark(const char *directory, int cause)
{
    return path_of("%s/stopped-by-errno-%d", directory, cause);
}

void journal_mark_stop(const char *directory, int cause)
{
    for (size_t i = 0; i < COUNT_OF(lacks_of_room); i++)
        if (cause == lacks_of_room[i])
            close(open(stop_mark(directory, cause).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       0600));
}

int journal_stop_cause(const char *directory)
{
    for (size_t i = 0; i < COUNT_OF(lacks_of_room); i++)
        if (path_exists(stop_mark(directory, lacks_of_room[i]).text))
            return lacks_of_room[i];
    return 0;
}

static void stop(struct journal_writer *journal)
{
    journal->cause = errno;
    journal_mark_stop(path_parent(journal->path).text, journal->cause);
    if (journal->fd >= 0)
        close(journal->fd);
    journal->fd = -1;
}

static int explain_stop(const struct journal_writer *journal, struct error *err)
{
    errno = journal->cause;
    return error_errno(err, "cannot write '%s'", journal->path);
}

static void begin_block(struct journal_writer *journal)
{
    struct declarations *recent = journal->recent, oldest = recent[0];
    journal->author.first_declaration += oldest.count;
    memmove(recent, recent + 1, REPEATS * sizeof *recent);
    buffer_truncate(&oldest.records, 0);
    recent[REPEATS] = (struct declarations){oldest.records};

    buffer_truncate(&journal->block, 0);
    buffer_extend(&journal->block, sizeof(struct block_header));
    journal_add(journal, &(struct record){.type = RECORD_AUTHOR, .author = journal->author});
    for (int i = 0; i < REPEATS; i++)
        buffer_add(&journal->block, recent[i].records.data, recent[i].records.size);
    journal->empty_size = journal->block.size;
}

struct journal_writer *journal_open(const char *path, int64_t rank, struct error *err)
{
    struct journal_writer *journal = memory_new(1, sizeof *journal);
    journal->path = memory_strdup(path);
    journal->fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (journal->fd < 0 || file_write_all(journal->fd, MAGIC, MAGIC_SIZE) < 0) {
        stop(journal);
        explain_stop(journal, err);
        journal_close(journal);
        return NULL;
    }
    fcntl(journal->fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}); /* writers share it */
    int64_t now = now_ns();
    journal->author =
        (struct author_record){rank, (int64_t)(hash_bytes(&now, sizeof now) >> 37 | 1 << 27)};
    begin_block(journal);
    return journal;
}

void journal_add(struct journal_writer *journal, const struct record *record)
{
    const char *layout = record_layouts[record->type];
    struct buffer *block = &journal->block;
    size_t start = block->size;
    buffer_truncate(&journal->fields, 0);
    for (size_t i = 0; layout[i]; i++) {
        union field field;
        memcpy(&field, (const char *)record + field_offset(i), sizeof field);
        if (layout[i] == 'n')
            buffer_add_varint(&journal->fields, (uint64_t)field.number);
        else if (field.string)
            buffer_add(&journal->fields, field.string, strlen(field.string) + 1);
        else
            buffer_add_byte(&journal->fields, '\0');
    }
    buffer_add_varint(block, record->type);
    buffer_add_varint(block, journal->fields.size);
    buffer_add(block, journal->fields.data, journal->fields.size);
    if (is_declaration(record->type)) {
        buffer_add(&journal->recent[REPEATS].records, block->data + start, block->size - start);
        journal->recent[REPEATS].count++;
    }
}

bool journal_is_full(const struct journal_writer *journal)
{
    return journal->block.size - journal->empty_size >= MAX_BLOCK_BYTES / 8;
}

int journal_flush(struct journal_writer *journal, struct error *err)
{
    struct buffer *block = &journal->block;
    if (block->size == journal->empty_size)
        return 0;
    struct block_header header = {.size = (uint32_t)(block->size - sizeof header)};
    header.checksum = checksum_of(block->data + sizeof header, header.size);
    memcpy(block->data, &header, sizeof header);
    if (journal->fd >= 0 && file_write_all(journal->fd, block->data, block->size) < 0)
        stop(journal);
    /* Starts the write-back without waiting, so that a lost node loses little. */
    if (journal->fd >= 0)
        sync_file_range(journal->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    begin_block(journal);
    return journal->fd < 0 ? explain_stop(journal, err) : 0;
}

void journal_close(struct journal_writer *journal)
{
    if (!journal)
        return;
    if (journal->fd >= 0)
        close(journal->fd);
    for (int i = 0; i <= REPEATS; i++)
        buffer_free(&journal->recent[i].records);
    buffer_free(&journal->block);
    buffer_free(&journal->fields);
    free(journal->path);
    free(journal);
}
