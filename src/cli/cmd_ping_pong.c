#include "base/units.h"
#include "cli/command.h"
#include "cli/message.h"
#include "job/simulate/ping_pong.h"
#include "job/simulate/simulate.h"
#include "view/document/render.h"

static int tell(const struct measured_link *link, bool as_json)
{
    struct terminal out = {0};
    if (link->reason)
        say("the ping-pong was disturbed, as %s; repeat it on idle CPUs, one for each rank",
            link->reason);
    if (as_json) { /* on one line, as a launcher may label each */
        json_t *json = link_to_json(link);
        json_write_embedded(&out.text, json);
        json_decref(json);
        buffer_add_byte(&out.text, '\n');
        return print_result(&out);
    }
    buffer_printf(&out.text, "%s.\nA send takes its rank %s, and a receive %s.\n\n",
                  link_describe(link).text, show_seconds(link->calls.send_seconds).text,
                  show_seconds(link->calls.receive_seconds).text);
    struct document *document = document_new(NULL);
    struct doc_table *table = add_table(document, "size|one way|rate|both ways at once", 0);
    for (int i = 0; i < LINK_SIZES; i++)
        add_row(table, show_bytes((double)link_size(i)).text,
                show_seconds(link->seconds[ONE_WAY][i]).text,
                show_bit_rate((double)link_size(i) / link->seconds[ONE_WAY][i]).text,
                show_seconds(link->seconds[BOTH_WAYS][i]).text);
    document_to_terminal(&out, document);
    return print_result(&out);
}

static int measure(struct invocation *invocation)
{
    struct shards shards;
    struct measured_link link = {0};
    struct error err;
    int status = EXIT_SUCCESS;
    if (shards_join(&shards, &invocation->settings, &err) < 0)
        status = fail(&err, EXIT_FAILURE);
    else if (shards.count < 2)
        status = command_misused(invocation->command,
                                 &(struct error){"it takes a launcher and two processes"});
    else
        ping_pong(&shards, &link, &invocation->settings.strings);
    status = link.is_known ? tell(&link, option_value(invocation, "json")) : status;
    shards_leave(&shards);
    return status;
}

const struct command ping_pong_command = {
    .name = "ping-pong",
    .operands = "",
    .purpose = "Measure the link between two ranks, for 'firn simulate --link'",
    .example = "mpirun -n 2 -H node1,node2 firn ping-pong --json >link.json",
    .options = {{"json", 0, NULL, "print the result as JSON"}},
    .run = measure,
};
