/* A process of firn's own beside the application. It holds none of the user's descriptors, and no
 * wait for it is without a deadline. */
#ifndef FIRN_PROCESS_HELPER_H
#define FIRN_PROCESS_HELPER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

/* A zeroed helper is not running. */
struct helper {
    pid_t pid;
    int link; /* a packet socket, whose other end is the helper's standard input */
};

/* Forks and runs body, which need not return. */
int helper_start(struct helper *helper, void (*body)(const void *argument), const void *argument,
                 struct error *err);
bool helper_send(const struct helper *helper, const void *packet, size_t size);
/* False if the helper is gone, or silent for too long. */
bool helper_receive(const struct helper *helper, void *packet, size_t size, int timeout_ms);
/* Hangs up and reaps it; kills it if it does not leave. */
void helper_stop(struct helper *helper);

/* Runs a tool and appends what it prints. Fails unless it exits with 0 in time. */
int helper_capture(const char *const *argv, int timeout_ms, struct buffer *output,
                   struct error *err);
/* The same, with its standard error too. */
int helper_capture_all(const char *const *argv, int timeout_ms, struct buffer *output,
                       struct error *err);

#endif
