#include "unit.h"

#include "view/document/render.h"

static struct document *sample(void)
{
    static const struct doc_column columns[] = {
        {"function", DOC_NAMES}, {"", DOC_TEXTS}, {"time", DOC_NUMBERS}};
    struct document *document = document_new("Run a");
    document->quotes_names = true;
    add_sentence(document, "`a` has ended.");
    add_section(document, "Hotspots");
    struct doc_table *table = add_table_of(document, columns, COUNT_OF(columns));
    struct doc_row *row = add_row(table, "方程式を解く関数です");
    add_bar(row, 0.625, 4);
    add_cell(row, "10.0 s");
    set_note(row, "it is bound by memory");
    row = add_row(table, "re\u0301sume\u0301");
    add_sparkline(row, (const double[]){0, NAN, 1}, 3);
    add_cell(row, "1 s");
    set_note(add_row(table, "lost"), "no data");
    add_numbered_item(document, "First.");
    add_numbered_item(document, "Second.");
    add_warning(document, "critical", "Hot.");
    return document;
}

static void assert_on_terminal(struct document *document, size_t width, const char *wanted)
{
    struct terminal terminal = {.width = width};
    document_to_terminal(&terminal, document);
    assert_string_equal(terminal.text.data, wanted);
    buffer_free(&terminal.text);
}

static void assert_markdown(struct document *document, const char *wanted)
{
    struct buffer text = {0};
    document_to_markdown(&text, document);
    assert_string_equal(text.data, wanted);
    buffer_free(&text);
}

TEST(columns_line_up_under_wide_and_combining_characters)
{
    assert_on_terminal(sample(), 0,
                       "firn: `a` has ended.\n\nHotspots\n"
                       "   function                     time\n"
                       "   方程式を解く関数です  ██▌  10.0 s\n"
                       "                         it is bound by memory\n"
                       "   re\u0301sume\u0301                ▁ █     1 s\n"
                       "   lost                  no data\n"
                       " 1. First.\n 2. Second.\n ! critical: Hot.\n");
}

TEST(a_narrow_terminal_cuts_names_and_wraps_notes)
{
    assert_on_terminal(sample(), 31,
                       "firn: `a` has ended.\n\nHotspots\n"
                       "   function               time\n"
                       "   方程式を解く…   ██▌  10.0 s\n"
                       "                   it is bound\n"
                       "                   by memory\n"
                       "   re\u0301sume\u0301          ▁ █     1 s\n"
                       "   lost            no data\n"
                       " 1. First.\n 2. Second.\n ! critical: Hot.\n");
}

TEST(markdown_has_the_notes_in_a_column)
{
    assert_markdown(sample(), "# Run a\n\n`a` has ended.\n\n## Hotspots\n\n"
                              "| function |  | time | note |\n|---|---|--:|---|\n"
                              "| 方程式を解く関数です | ██▌ | 10.0 s | it is bound by memory |\n"
                              "| re\u0301sume\u0301 | `▁ █` | 1 s |  |\n"
                              "| lost |  |  | no data |\n\n"
                              "1. First.\n2. Second.\n\n> **critical:** Hot.\n");
}

TEST(the_page_gets_sections_of_blocks)
{
    struct buffer text = {0};
    json_t *sections = document_to_json(sample());
    json_write_embedded(&text, sections);
    assert_contains(text.data,
                    "[{\"title\":\"Run a\",\"blocks\":[{\"text\":\"`a` has ended.\"}]},");
    assert_contains(text.data,
                    "[\"lost\",\"\",\"\",\"no data\"]]},"
                    "{\"list\":[\"First.\",\"Second.\"]},{\"text\":\"critical: Hot.\"}]}]");
    json_decref(sections);
    buffer_free(&text);
}

static struct document *with_awkward_names(void)
{
    struct document *document = document_new(NULL);
    document->quotes_names = true;
    add_sentence(document, "`f<int>*` and `%s`", "a``<b>\n");
    add_item(document, "1. [a](b)");
    add_row(add_table(document, "name", 1), "`x|y`\033[2J");
    return document;
}

TEST(users_text_stays_text)
{
    assert_markdown(with_awkward_names(),
                    "\n`f<int>*` and \\`a\\`\\`&lt;b&gt;\\\\x0a\\`\n\n- 1\\. \\[a\\](b)\n\n"
                    "| name |\n|---|\n| \\`x\\|y\\`\\\\x1b\\[2J |\n");
    assert_on_terminal(with_awkward_names(), 0,
                       "`f<int>*` and `a``<b>\\x0a`\n - 1. [a](b)\n   name\n   `x|y`\\x1b[2J\n");
}

RUN_TESTS(cmocka_unit_test(columns_line_up_under_wide_and_combining_characters),
          cmocka_unit_test(a_narrow_terminal_cuts_names_and_wraps_notes),
          cmocka_unit_test(markdown_has_the_notes_in_a_column),
          cmocka_unit_test(the_page_gets_sections_of_blocks),
          cmocka_unit_test(users_text_stays_text))
