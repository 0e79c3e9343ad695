#include "base/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define NAME_LETTERS ALPHANUMERIC "_.-"
#define SPACES " \t\r\n"

/* Patterns for a name in lower case, with a dash before each of its parts. DOUBTFUL_NAMES may also
 * hold a number or a directory, and such values are not redacted. */
#define SECRET_NAMES                                                                             \
    "*password* *passwd* *passphrase* *secret *secrets *secret-* *token *token[0-9] *storepass " \
    "*keypass *-key *-key-[0-9] *apikey *api-key-* *accesskey *secretkey *privatekey *authkey "  \
    "*sshpass *credential *credentials *-creds *authorization *-cookie *-signature *-jwt *-bearer"
#define DOUBTFUL_NAMES "*-pass *-pw *-pwd *-pat *-sig *-auth *-token-*"
#define HARMLESS_NAMES                                                                       \
    "*-file *-path *-dir *-stdin *-env *-name *-length *-type -no-* -ask-* *-per-token "     \
    "*-[be]os-token *-pad-token *-unk-token *-max-token *-sort-key *-public-key *-two-pass " \
    "*-single-pass *-multi-pass"
#define USER_OPTIONS "-u -[sSfkLv]*u -U --user --proxy-user"
/* Hugging Face, GitHub, GitLab, OpenAI, Slack, AWS, NGC, Google, and JSON web tokens. */
#define TOKEN_FORMS \
    "hf_* gh[pousr]_* github_pat_* glpat-* sk-* xox[abprs]-* A[KS]IA* nvapi-* AIza* eyJ*"
enum {
    SHORTEST_TOKEN = 20,
    SHORTEST_NAMELESS_TOKEN = 24,
    LONGEST_PLAIN_NUMBER = 5,
};

static bool is_number_or_path(const char *value)
{
    size_t digits = strspn(value, "0123456789.");
    return *value == '/' || (digits <= LONGEST_PLAIN_NUMBER && strchr(SPACES ";,", value[digits]));
}

static bool names_secret(const char *name, size_t length, const char *value)
{
    struct buffer parts = {0};
    for (size_t i = 0; i < length; i++) {
        unsigned char letter = (unsigned char)name[i],
                      before = i ? (unsigned char)name[i - 1] : '-';
        if (isalnum(letter) && (!isalnum(before) || (islower(before) && isupper(letter))))
            buffer_add_byte(&parts, '-');
        if (isalnum(letter))
            buffer_add_byte(&parts, (unsigned)tolower(letter));
    }
    bool is_secret =
        (text_matches_any(buffer_text(&parts), SECRET_NAMES) ||
         (text_matches_any(buffer_text(&parts), DOUBTFUL_NAMES) && !is_number_or_path(value))) &&
        !text_matches_any(buffer_text(&parts), HARMLESS_NAMES);
    buffer_free(&parts);
    return is_secret;
}

/* Names of files and models have short parts; a token has a long one that is no plain word. */
static bool has_random_part(const char *text, size_t length, size_t least)
{
    for (size_t at = 0, part; at < length; at += part + 1) {
        part = strspn(text + at, ALPHANUMERIC);
        if (part >= least && strspn(text + at, "abcdefghijklmnopqrstuvwxyz") < part &&
            strspn(text + at, "0123456789") < part)
            return true;
    }
    return false;
}

static bool is_token(const char *text, size_t length)
{
    return length >= SHORTEST_TOKEN &&
           text_matches_any(path_of("%.*s", (int)length, text).text, TOKEN_FORMS) &&
           has_random_part(text, length, SHORTEST_TOKEN * 3 / 4);
}

/* A path may hold a hash, and is no secret. */
static bool looks_random(const char *value)
{
    size_t length = strspn(value, ALPHANUMERIC "_-+=");
    return value[length] != '/' && value[length] != '.' &&
           has_random_part(value, length, SHORTEST_NAMELESS_TOKEN);
}

static bool is_variable(const char *name, size_t length)
{
    return isupper((unsigned char)*name) &&
           strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == length;
}

struct span {
    const char *start, *end; /* both NULL if there is none */
};

/* As in srun's --export=A=1,B=2. */
static bool begins_next_variable(const char *at)
{
    size_t length = *at == ',' ? strspn(at + 1, NAME_LETTERS) : 0;
    return length && is_variable(at + 1, length) && at[1 + length] == '=';
}

/* The value that starts at `at`. In a script it ends at a space or shell syntax; in a plain
 * argument those are part of it. */
static struct span value_at(const char *at, bool is_in_script, bool is_in_query)
{
    bool is_escaped = at[0] == '\\' && (at[1] == '"' || at[1] == '\'');
    char quote = at[is_escaped];
    const char *closing = quote == '"' || quote == '\'' ? at + is_escaped + 1 : NULL;
    while (closing && *closing && (*closing != quote || (closing[-1] == '\\') != is_escaped))
        closing++;
    if (closing && *closing)
        return (struct span){at + is_escaped + 1, closing - is_escaped};
    const char *end = at;
    while (*end && !begins_next_variable(end) && !(is_in_query && *end == '&') &&
           !(is_in_script && strchr(SPACES ";|&'\"", *end)))
        end += 1 + (*end == '\\' && end[1]);
    return end > at ? (struct span){at, end} : (struct span){0};
}

/* `at` follows the "://". A password may hold a slash or an at sign. */
static struct span password_in_url(const char *at, bool is_web)
{
    const char *host = memrchr(at, '@', strcspn(at, SPACES));
    const char *colon = at + strcspn(at, ":/@");
    if (host && *colon == '@' &&
        (is_web || colon - at >= SHORTEST_TOKEN)) /* a token in the user's place */
        return (struct span){at, colon};
    bool is_port =
        *colon == ':' && colon[1] != '/' && colon[1 + strspn(colon + 1, "0123456789")] == '/';
    return host && *colon == ':' && colon < host && !is_port ? (struct span){colon + 1, host}
                                                             : (struct span){0};
}

/* After curl's -u or smbclient's -U, but neither a URL nor docker's UID:GID. */
static struct span password_after_user(const char *at, bool is_in_script)
{
    at += strspn(at, "'\"");
    const char *colon = at + strcspn(at, ":%" SPACES);
    return *colon && strchr(":%", *colon) && colon[1] != '/' &&
                   at + strspn(at, "0123456789") != colon
               ? value_at(colon + 1, is_in_script, false)
               : (struct span){0};
}

/* As in USER:PASSWORD@HOST without a scheme, but not in IMAGE:TAG@sha256:DIGEST. */
static struct span password_before_host(const char *colon)
{
    const char *host = colon + 1 + strcspn(colon + 1, "@:/" SPACES);
    return *host == '@' && host > colon + 1 && !text_starts_with(host, "@sha256:")
               ? (struct span){colon + 1, host}
               : (struct span){0};
}

static const char *past_scheme(const char *value)
{
    static const char *const schemes[] = {"bearer ", "basic ", "token ", "apikey "};
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strncasecmp(value, schemes[i], strlen(schemes[i])) == 0)
            return value + strlen(schemes[i]);
    return value;
}

static bool comes_after(const char *word, const char *name, const char *text)
{
    return (size_t)(name - word) >= strlen(text) && text_starts_with(name - strlen(text), text);
}

/* The secret that this name announces, or is. */
static struct span secret_at(const char *word, const char *name, size_t length, bool is_script)
{
    const char *after = name + length, *sign = after + strspn(after, "\\\"']");
    /* As in a program's text. */
    if (text_starts_with(sign, " = ") || text_starts_with(sign, ": str = "))
        sign = strchr(sign, '=');
    const char *value = sign + (*sign == ':' || *sign == '=');
    value += *sign == '=' && sign[-1] != ' ' ? 0 : strspn(value, SPACES);
    value += text_starts_with(value, "\\\n") ? 1 + strspn(value + 1, SPACES) : 0;
    bool is_in_script = is_script || (name != word && strpbrk(word, SPACES));
    bool is_in_query = name != word && strchr("?&", name[-1]) && strstr(word, "://");
    if (is_token(name, length))
        return (struct span){name, after};
    if (text_starts_with(after, "://"))
        return password_in_url(after + strlen("://"), text_starts_with(name, "http"));
    if (*after && text_matches_any(path_of("%.*s", (int)length, name).text, USER_OPTIONS))
        return password_after_user(after + 1, is_in_script);
    if ((*after == '=' && is_variable(name, length) && looks_random(value)) ||
        (text_starts_with(name, "-p ") && comes_after(word, name, "sshpass ")))
        return value_at(value, is_in_script, is_in_query);
    if (text_starts_with(name, "-u") && *after == ':')
        return password_after_user(name, is_in_script);
    if (*after == '/' && comes_after(word, name, "jdbc:oracle:thin:"))
        return password_before_host(after);
    if (!names_secret(name, length, value))
        return *after == ':' ? password_before_host(after) : (struct span){0};
    bool takes_next_word =
        *after == ' ' && !text_starts_with(value, "--") &&
        (*name == '-' || comes_after(word, name, "-genv ") || comes_after(word, name, "-env "));
    return *sign == '=' || *sign == ':' || takes_next_word
               ? value_at(*sign == ':' ? past_scheme(value) : value, is_in_script, is_in_query)
               : (struct span){0};
}

static void redact_within(struct buffer *out, const char *word, bool is_script)
{
    for (const char *at = word; *at;) {
        size_t length = strspn(at, NAME_LETTERS);
        struct span secret = length ? secret_at(word, at, length, is_script) : (struct span){0};
        const char *kept_end = secret.start ? secret.start : at + (length ? length : 1);
        buffer_add(out, at, (size_t)(kept_end - at));
        buffer_add_text(out, secret.start ? REDACTED : "");
        at = secret.start ? secret.end : kept_end;
    }
}

/* As in `--token X`, `-genv HF_TOKEN X` and `sshpass -p X`. */
static bool follows_its_name(const char *const *words, size_t at)
{
    const char *name = at > 0 ? words[at - 1] : "", *before = at > 1 ? words[at - 2] : "";
    size_t length = strspn(name, NAME_LETTERS);
    if (text_equal(name, "-p") && text_equal(path_base(before), "sshpass"))
        return true;
    if (text_equal(name, "login") && text_equal(path_base(before), "wandb"))
        return *words[at] != '-';
    return !name[length] && !text_starts_with(words[at], "--") &&
           names_secret(name, length, words[at]) &&
           (*name == '-' ||
            text_matches_any(before, "-env -genv --env --genv -mca --mca -var set"));
}

static bool runs_mysql(const char *const *words, size_t end)
{
    while (end-- > 0)
        if (text_matches_any(path_base(words[end]), "mysql mysqldump mysqlslap mariadb*"))
            return true;
    return false;
}

void secrets_redact(const char **words, size_t count, struct pool *strings)
{
    struct buffer text = {0};
    for (size_t at = count; at-- > 0;) { /* backwards, so that the words before are still whole */
        const char *word = words[at], *before = at ? words[at - 1] : "";
        struct span password = text_matches_any(before, USER_OPTIONS)
                                   ? password_after_user(word, false)
                                   : (struct span){0};
        buffer_truncate(&text, 0);
        if (follows_its_name(words, at))
            buffer_add_text(&text, REDACTED);
        else if (text_starts_with(word, "-p") && word[2] && runs_mysql(words, at))
            buffer_add_text(&text, "-p" REDACTED);
        else if (password.start)
            buffer_printf(&text, "%.*s" REDACTED, (int)(password.start - word), word);
        else
            redact_within(&text, word, text_matches_any(before, "-c -[a-z]c -[a-z][a-z]c --wrap"));
        words[at] = pool_add(strings, buffer_text(&text));
    }
    buffer_free(&text);
}
