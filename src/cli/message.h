/* Results go to stdout and messages to stderr. */
#ifndef FIRN_CLI_MESSAGE_H
#define FIRN_CLI_MESSAGE_H

#include "format/json.h"
#include "view/document/render.h"

enum {
    EXIT_USAGE = 2
};

/* One line on stderr, after "firn: ". */
void say(const char *format, ...) PRINTF_LIKE(1);
/* Says what err holds; returns `status`. */
int fail(const struct error *err, int status);
/* These return the command's exit status. */
int print_result(struct terminal *terminal);
/* To the file, or to stdout if `path` is NULL or "-". */
int deliver_result(struct terminal *terminal, const char *path);
/* These take over the document. */
int print_json(json_t *document);
int print_markdown(struct document *document);

#endif
