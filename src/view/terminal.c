#include "view/terminal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/unicode.h"

enum {
    NARROWEST = 60,
    WIDEST = 120,
};

static const char *const style_codes[] = {
    [STYLE_PLAIN] = "\033[0m",   [STYLE_BOLD] = "\033[1m",     [STYLE_DIM] = "\033[2m",
    [STYLE_ACCENT] = "\033[36m", [STYLE_WARNING] = "\033[33m",
};

struct terminal terminal_for(int fd)
{
    if (!isatty(fd))
        return (struct terminal){0};
    struct winsize size = {0};
    ioctl(fd, TIOCGWINSZ, &size);
    const char *no_colour = getenv("NO_COLOR");
    return (struct terminal){
        .colour = !(no_colour && *no_colour) && !text_equal(getenv("TERM"), "dumb"),
        .width = size.ws_col < NARROWEST || size.ws_col > WIDEST ? WIDEST : size.ws_col,
    };
}

int terminal_flush(struct terminal *terminal, int fd)
{
    int result = file_write_all(fd, terminal->text.data, terminal->text.size);
    buffer_free(&terminal->text);
    return result;
}

static void set_style(struct terminal *terminal, enum style style)
{
    if (terminal->colour)
        buffer_add_text(&terminal->text, style_codes[style]);
}

VPRINTF_LIKE(1) static struct buffer printable(const char *format, va_list args)
{
    struct buffer raw = {0}, safe = {0};
    buffer_vprintf(&raw, format, args);
    text_add_printable(&safe, buffer_text(&raw));
    buffer_free(&raw);
    return safe;
}

void terminal_put(struct terminal *terminal, enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct buffer text = printable(format, args);
    va_end(args);
    if (style != STYLE_PLAIN)
        set_style(terminal, style);
    buffer_add(&terminal->text, text.data, text.size);
    if (style != STYLE_PLAIN)
        set_style(terminal, STYLE_PLAIN);
    terminal->column += text_width(buffer_text(&text));
    buffer_free(&text);
}

void terminal_cell(struct terminal *terminal, enum style style, size_t width, const char *text)
{
    struct buffer whole = {0}, cell = {0};
    text_add_printable(&whole, text);
    text_add_abridged(&cell, buffer_text(&whole), width);
    buffer_free(&whole);
    int padding = (int)width - (int)text_width(buffer_text(&cell));
    terminal_put(terminal, style, "%s%*s", buffer_text(&cell), padding, "");
    buffer_free(&cell);
}

void terminal_end_line(struct terminal *terminal)
{
    struct buffer *text = &terminal->text;
    while (text->size && text->data[text->size - 1] == ' ')
        buffer_truncate(text, text->size - 1);
    buffer_add_byte(text, '\n');
    terminal->column = 0;
}

/* Where there is colour, bold type takes the place of backticks. */
static void put_word(struct terminal *terminal, char *word, bool *in_name)
{
    for (const char *part; (part = strsep(&word, terminal->colour ? "`" : ""));) {
        buffer_add_text(&terminal->text, part);
        terminal->column += text_width(part);
        if (word) {
            *in_name = !*in_name;
            set_style(terminal, *in_name ? STYLE_BOLD : STYLE_PLAIN);
        }
    }
}

/* Like strsep at a space, but no number stands alone: it keeps the word after it, which is often
 * its unit, or at the end the word before it. */
static char *next_word(char **rest)
{
    char *word = strsep(rest, " ");
    while (word && *rest && *word &&
           (isdigit((unsigned char)(*rest)[-2]) || !(*rest)[strspn(*rest, "0123456789")])) {
        (*rest)[-1] = ' ';
        strsep(rest, " ");
    }
    return word;
}

void terminal_paragraph(struct terminal *terminal, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct buffer text = printable(format, args);
    va_end(args);
    size_t margin = terminal->column;
    bool in_name = false;
    for (char *rest = text.data, *word; (word = next_word(&rest));) {
        if (terminal->width && terminal->column > margin &&
            terminal->column + text_width(word) >= terminal->width) {
            terminal_end_line(terminal);
            terminal_put(terminal, STYLE_PLAIN, "%*s", (int)margin, "");
        }
        put_word(terminal, word, &in_name);
        terminal_put(terminal, STYLE_PLAIN, " ");
    }
    if (in_name)
        set_style(terminal, STYLE_PLAIN);
    terminal_end_line(terminal);
    buffer_free(&text);
}
