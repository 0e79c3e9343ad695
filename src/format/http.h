/* Requests to one server, with time-outs and bounded retries. libcurl is loaded at the first. No
 * message holds a credential, and no redirect is followed. */
#ifndef FIRN_FORMAT_HTTP_H
#define FIRN_FORMAT_HTTP_H

#include <stdbool.h>

#include "base/buffer.h"

#define TOKEN_VARIABLE "FIRN_TSDB_TOKEN"
#define PASSWORD_VARIABLE "FIRN_TSDB_AUTH"

struct http_options {
    const char *url;        /* the base; it may hold USER:PASSWORD@ */
    const char *token;      /* a bearer token, or NULL */
    const char *password;   /* USER:PASSWORD, or NULL */
    const char *ca_file;    /* NULL for the system's */
    double timeout_seconds; /* of silence */
    int attempts;
    const char *headers; /* lines of NAME: VALUE to send as well, or NULL; borrowed */
};

struct http_receiver {
    /* Called before each attempt. A retry delivers the reply from its start again. */
    void (*begin)(void *context);
    /* A piece of a successful reply. Failing ends the request. */
    int (*receive)(void *context, const char *bytes, size_t size, struct error *err);
    /* Fails if the reply is not whole; it is then asked for again. */
    int (*end)(void *context, struct error *err);
    void *context;
};

struct http_request {
    const char *path;                     /* after the base, with any query */
    const struct buffer *body;            /* to POST; NULL to GET */
    const char *content_type;             /* NULL for a form */
    const struct http_receiver *receiver; /* NULL to ignore the reply */
};

struct http *http_open(const struct http_options *options, struct error *err);
void http_close(struct http *http); /* accepts NULL */
int http_send(struct http *http, const struct http_request *request, struct error *err);
/* Of the last request; 0 if it got no reply. */
long http_status(const struct http *http);
/* Whether the last request went over a connection that was open already. */
bool http_kept_connection(const struct http *http);

/* The URL without its credentials, its query and its final slashes. */
void http_add_public_url(struct buffer *out, const char *url);
/* Appends NAME=VALUE to a form or a query. */
void http_add_parameter(struct buffer *form, const char *name, const char *value);

#endif
