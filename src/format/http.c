#include "format/http.h"

#define CURL_DISABLE_TYPECHECK
#include <ctype.h>
#include <curl/curl.h>
#include <dlfcn.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/text.h"

#define RECEIVE_BYTES (512L * 1024)
enum {
    FIRST_PAUSE_MS = 250,
    MOST_COMPLAINT_BYTES = 400,
};

static struct {
    __typeof__(curl_easy_init) *init;
    __typeof__(curl_easy_setopt) *set;
    __typeof__(curl_easy_perform) *perform;
    __typeof__(curl_easy_getinfo) *info;
    __typeof__(curl_easy_cleanup) *cleanup;
    __typeof__(curl_easy_strerror) *describe;
    __typeof__(curl_slist_append) *append;
    __typeof__(curl_slist_free_all) *free_list;
} curl;

struct http {
    CURL *handle;
    struct buffer url, public_url;
    int attempts;
    const char *headers;
    bool has_credentials;
    char cause[CURL_ERROR_SIZE];

    /* The attempt in hand. */
    const struct http_receiver *receiver;
    struct error *err;
    struct buffer complaint;
    long status;
    bool refused_by_receiver;
};

static int start_curl(struct http *http, struct error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    library = library ? library : dlopen("libcurl-gnutls.so.4", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_set(err, "libcurl is needed to reach a server: %s", dlerror());
#define LOAD(member, name) curl.member = (__typeof__(curl.member))dlsym(library, #name)
    LOAD(init, curl_easy_init);
    LOAD(set, curl_easy_setopt);
    LOAD(perform, curl_easy_perform);
    LOAD(info, curl_easy_getinfo);
    LOAD(cleanup, curl_easy_cleanup);
    LOAD(describe, curl_easy_strerror);
    LOAD(append, curl_slist_append);
    LOAD(free_list, curl_slist_free_all);
    http->handle = curl.init();
    return http->handle ? 0 : error_set(err, "libcurl cannot start");
}

static const char *after_scheme(const char *url)
{
    const char *mark = strstr(url, "://");
    return mark && mark == url + strcspn(url, ":@") ? mark + strlen("://") : url;
}

/* Up to the last @: a password may hold slashes that its owner did not escape. */
static const char *after_credentials(const char *url)
{
    const char *at = strrchr(url, '@');
    return at ? at + 1 : after_scheme(url);
}

void http_add_public_url(struct buffer *out, const char *url)
{
    const char *host = after_credentials(url);
    buffer_add(out, url, (size_t)(after_scheme(url) - url));
    size_t length = strcspn(host, "?#");
    while (length && host[length - 1] == '/')
        length--;
    buffer_add(out, host, length);
}

void http_add_parameter(struct buffer *form, const char *name, const char *value)
{
    bool is_first = !form->size || form->data[form->size - 1] == '?';
    buffer_printf(form, "%s%s=", is_first ? "" : "&", name);
    for (const unsigned char *at = (const unsigned char *)value; *at; at++)
        buffer_printf(form, isalnum(*at) || strchr("-._", *at) ? "%c" : "%%%02X", *at);
}

static void add_unescaped(struct buffer *out, const char *at, const char *end)
{
    for (; at < end; at++) {
        bool escaped = *at == '%' && end - at > 2 && isxdigit((unsigned char)at[1]) &&
                       isxdigit((unsigned char)at[2]);
        buffer_add_byte(out, escaped ? (unsigned)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16)
                                     : (unsigned char)*at);
        at += escaped ? 2 : 0;
    }
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct http *http = context;
    size *= count;
    curl.info(http->handle, CURLINFO_RESPONSE_CODE, &http->status);
    if (http->status / 100 != 2) {
        buffer_add(&http->complaint, bytes, size);
        return http->complaint.size < MIB ? size : 0;
    }
    http->refused_by_receiver =
        http->receiver &&
        http->receiver->receive(http->receiver->context, bytes, size, http->err) < 0;
    return http->refused_by_receiver ? 0 : size;
}

static void set_credentials(struct http *http, const struct http_options *options)
{
    struct buffer password = {0};
    const char *host = after_credentials(options->url), *user = after_scheme(options->url);
    if (host > user)
        add_unescaped(&password, user, host - 1);
    else if (options->password)
        buffer_add_text(&password, options->password);
    if (password.size) {
        curl.set(http->handle, CURLOPT_USERPWD, password.data);
    } else if (options->token) {
        curl.set(http->handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl.set(http->handle, CURLOPT_XOAUTH2_BEARER, options->token);
    }
    http->has_credentials = password.size || options->token;
    buffer_free(&password);
}

static void configure(struct http *http, const struct http_options *options)
{
    CURL *handle = http->handle;
    long timeout = lround(ceil(options->timeout_seconds));
    curl.set(handle, CURLOPT_WRITEFUNCTION, receive);
    curl.set(handle, CURLOPT_WRITEDATA, http);
    curl.set(handle, CURLOPT_ERRORBUFFER, http->cause);
    curl.set(handle, CURLOPT_BUFFERSIZE, RECEIVE_BYTES);
    curl.set(handle, CURLOPT_NOSIGNAL, 1L);
    curl.set(handle, CURLOPT_USERAGENT, "firn/" FIRN_VERSION);
    curl.set(handle, CURLOPT_CONNECTTIMEOUT, timeout < 10 ? timeout : 10L);
    curl.set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.set(handle, CURLOPT_LOW_SPEED_TIME, timeout);
    if (options->ca_file)
        curl.set(handle, CURLOPT_CAINFO, options->ca_file);
    /* For a server on this machine a proxy is in the way, and compressing takes longer than
     * sending. */
    if (text_matches_any(after_scheme(http->public_url.data),
                         "localhost localhost[:/]* 127.* [[]::1]*"))
        curl.set(handle, CURLOPT_NOPROXY, "*");
    else
        curl.set(handle, CURLOPT_ACCEPT_ENCODING, "");
    set_credentials(http, options);
}

static int check_options(const struct http_options *options, const char *url, struct error *err)
{
    if (!*url)
        return error_set(err, "the server's URL names no host");
    if (after_scheme(url) != url && !text_matches_any(url, "http://?* https://?*"))
        return error_set(err, "'%s' is not an http or https URL", url);
    if (strpbrk(after_credentials(options->url), "?#"))
        return error_set(err, "give the server's base URL, '%s', without a query", url);
    if (options->token && strpbrk(options->token, "\r\n"))
        return error_set(err, "the token must be one line");
    return 0;
}

struct http *http_open(const struct http_options *options, struct error *err)
{
    struct http *http = memory_new(1, sizeof *http);
    http->attempts = options->attempts;
    http->headers = options->headers;
    http_add_public_url(&http->public_url, options->url);
    if (check_options(options, buffer_text(&http->public_url), err) < 0 ||
        start_curl(http, err) < 0) {
        http_close(http);
        return NULL;
    }
    configure(http, options);
    return http;
}

void http_close(struct http *http)
{
    if (!http)
        return;
    if (http->handle)
        curl.cleanup(http->handle);
    buffer_free(&http->url);
    buffer_free(&http->public_url);
    buffer_free(&http->complaint);
    free(http);
}

long http_status(const struct http *http)
{
    return http->status;
}

bool http_kept_connection(const struct http *http)
{
    long opened = 0;
    curl.info(http->handle, CURLINFO_NUM_CONNECTS, &opened);
    return opened == 0;
}

/* Only the query engine's own complaints are quoted: a gateway's may repeat the credentials. */
static int explain_status(struct http *http, struct error *err)
{
    const char *said = buffer_text(&http->complaint), *reason = strstr(said, "\"error\":\"");
    if (http->status == 401 && strstr(said, "no org id"))
        return error_set(err, "HTTP 401: it wants a tenant; give --header 'X-Scope-OrgID: NAME'");
    if (http->status == 401 || http->status == 403)
        return error_set(err, "HTTP %ld: %s", http->status,
                         http->has_credentials ? "it refuses these credentials"
                                               : "it wants credentials; set " TOKEN_VARIABLE
                                                 " or " PASSWORD_VARIABLE);
    if (http->status / 100 == 3)
        return error_set(err,
                         "HTTP %ld: it redirects, which firn does not follow; give the final URL",
                         http->status);
    if (http->status == 404)
        return error_set(err,
                         "HTTP 404: its API is not at this URL; give the base, without /api/v1");
    if (!reason || !strstr(said, "\"errorType\""))
        return error_set(err, "HTTP %ld", http->status);
    reason += strlen("\"error\":\"");
    const char *end = strrchr(reason, '"');
    int length =
        end && end - reason < MOST_COMPLAINT_BYTES ? (int)(end - reason) : MOST_COMPLAINT_BYTES;
    return error_set(err, "HTTP %ld: %.*s", http->status, length, reason);
}

enum outcome {
    OUTCOME_DONE,
    OUTCOME_MAY_PASS,
    OUTCOME_FINAL,
};

static enum outcome attempt(struct http *http, struct error *err)
{
    const struct http_receiver *receiver = http->receiver;
    buffer_truncate(&http->complaint, 0);
    http->cause[0] = '\0';
    http->refused_by_receiver = false;
    if (receiver)
        receiver->begin(receiver->context);
    CURLcode code = curl.perform(http->handle);
    curl.info(http->handle, CURLINFO_RESPONSE_CODE, &http->status);
    if (http->refused_by_receiver)
        return OUTCOME_FINAL;
    if (http->status >= 300) {
        explain_status(http, err);
        return http->status >= 500 || http->status == 429 ? OUTCOME_MAY_PASS : OUTCOME_FINAL;
    }
    if (code == CURLE_OK)
        return receiver && receiver->end(receiver->context, err) < 0 ? OUTCOME_MAY_PASS
                                                                     : OUTCOME_DONE;
    bool distrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    error_set(err, "%s%s%s", http->status ? "its reply broke off: " : "",
              *http->cause ? http->cause : curl.describe(code),
              distrusted ? "; --ca-file names the certificate to trust" : "");
    return distrusted || code == CURLE_URL_MALFORMAT ? OUTCOME_FINAL : OUTCOME_MAY_PASS;
}

static struct curl_slist *list_headers(const struct http *http, const struct http_request *request)
{
    struct curl_slist *headers = curl.append(NULL, "Expect:");
    if (request->content_type)
        headers = curl.append(headers, path_of("Content-Type: %s", request->content_type).text);
    struct pool lines = {0};
    for (const char *rest = http->headers, *line; (line = pool_next_line(&lines, &rest));)
        headers = curl.append(headers, line);
    pool_free(&lines);
    return headers;
}

int http_send(struct http *http, const struct http_request *request, struct error *err)
{
    const char *base = http->public_url.data;
    buffer_truncate(&http->url, 0);
    buffer_printf(&http->url, "%s%s%s", after_scheme(base) == base ? "http://" : "", base,
                  request->path);
    curl.set(http->handle, CURLOPT_URL, http->url.data);
    curl.set(http->handle, CURLOPT_HTTPGET, 1L);
    if (request->body) {
        curl.set(http->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->size);
        curl.set(http->handle, CURLOPT_POSTFIELDS, buffer_text(request->body));
    }
    struct curl_slist *headers = list_headers(http, request);
    curl.set(http->handle, CURLOPT_HTTPHEADER, headers);
    http->receiver = request->receiver;
    http->err = err;
    int tries = 1;
    enum outcome outcome;
    for (; (outcome = attempt(http, err)) == OUTCOME_MAY_PASS && tries < http->attempts; tries++)
        poll(NULL, 0, FIRST_PAUSE_MS << (2 * (tries - 1)));
    curl.set(http->handle, CURLOPT_HTTPHEADER, NULL);
    curl.free_list(headers);
    if (outcome == OUTCOME_DONE)
        return 0;
    return tries > 1 ? error_wrap(err, "the server at %s, in %d attempts", base, tries)
                     : error_wrap(err, "the server at %s", base);
}
