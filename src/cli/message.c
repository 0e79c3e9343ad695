#include "cli/message.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/output.h"
#include "base/text.h"

void say(const char *format, ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    struct terminal terminal = {0};
    terminal_put(&terminal, STYLE_PLAIN, "firn: %s", buffer_text(&text));
    terminal_end_line(&terminal);
    terminal_flush(&terminal, STDERR_FILENO);
    buffer_free(&text);
}

int fail(const struct error *err, int status)
{
    say("%s", err->text);
    return status;
}

int print_result(struct terminal *terminal)
{
    struct error err;
    if (terminal_flush(terminal, STDOUT_FILENO) == 0)
        return EXIT_SUCCESS;
    error_errno(&err, "cannot write to standard output");
    return fail(&err, EXIT_FAILURE);
}

int print_json(json_t *document)
{
    struct terminal terminal = {0};
    json_write(&terminal.text, document);
    json_decref(document);
    return print_result(&terminal);
}

int print_markdown(struct document *document)
{
    struct terminal terminal = {0};
    document_to_markdown(&terminal.text, document);
    return print_result(&terminal);
}

int deliver_result(struct terminal *terminal, const char *path)
{
    if (!path || text_equal(path, "-"))
        return print_result(terminal);
    struct error err;
    signal(SIGXFSZ, SIG_IGN); /* or a limit on file size would leave the draft behind */
    bool failed = file_deliver(path, &terminal->text, &err) < 0;
    buffer_free(&terminal->text);
    return failed ? fail(&err, EXIT_FAILURE) : EXIT_SUCCESS;
}
