#include "comm/chakra_writer.h"

enum {
    HEADER_VERSION = 1,
    IO_VALUES = 1,
};

struct chakra_writer chakra_begin_trace(struct buffer *out)
{
    buffer_truncate(out, 0);
    size_t header = proto_begin(out, 0);
    proto_put_text(out, HEADER_VERSION, "1.0.0");
    proto_end(out, header);
    return (struct chakra_writer){out};
}

size_t chakra_begin_node(struct chakra_writer *writer, const char *name, enum chakra_type type)
{
    size_t begun = proto_begin(writer->out, 0);
    proto_put_int(writer->out, CHAKRA_ID, writer->next_id);
    proto_put_text(writer->out, CHAKRA_NAME, name);
    proto_put_int(writer->out, CHAKRA_TYPE, type);
    return begun;
}

int64_t chakra_end_node(struct chakra_writer *writer, size_t begun)
{
    proto_end(writer->out, begun);
    return writer->next_id++;
}

void chakra_put_micros(struct chakra_writer *writer, int64_t ns)
{
    ns += writer->carried_ns;
    proto_put_int(writer->out, CHAKRA_DURATION, ns / 1000);
    writer->carried_ns = ns % 1000;
}

void chakra_put_groups(struct chakra_writer *writer, const char *groups)
{
    size_t inputs = proto_begin(writer->out, CHAKRA_INPUTS),
           values = proto_begin(writer->out, IO_VALUES);
    buffer_printf(writer->out, "['[%s]']", groups);
    proto_end(writer->out, values);
    proto_end(writer->out, inputs);
}
