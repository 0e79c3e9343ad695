#include "view/page.h"

#include "base/memory.h"
#include "base/output.h"
#include "base/unicode.h"
#include "view/card/document.h"
#include "view/comparison.h"
#include "view/document/render.h"
#include "view/json/report.h"
#include "view/parts.h"
#include "view/simulation.h"
#include "view/summary.h"

#define MAX_BUNDLE_BYTES (16 * MIB)

/* The policy makes the browser refuse any request, whatever the data holds. */
static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n";

/* `plain` is for a reader without scripts, or one in ten years whose browser no longer runs these.
 * Takes over the data. */
static int compose(struct buffer *page, const char *title, const char *plain, json_t *data,
                   const char *bundle_dir, struct error *err)
{
    buffer_printf(page, "%s<title>", head);
    text_add_markup(page, title);
    buffer_add_text(page, " · firn</title>\n<style>");
    int result = file_read(path_join(bundle_dir, "page.css").text, 0, MAX_BUNDLE_BYTES, page, err);
    buffer_add_text(page, "</style>\n<div id=\"app\"><pre>");
    text_add_markup(page, plain);
    buffer_add_text(page, "</pre></div>\n<script id=\"report\" type=\"application/json\">");
    json_write_embedded(page, data);
    json_decref(data);
    buffer_add_text(page, "</script>\n<script>");
    result |= file_read(path_join(bundle_dir, "page.js").text, 0, MAX_BUNDLE_BYTES, page, err);
    buffer_add_text(page, "</script>\n</html>\n");
    return result;
}

/* Takes over the summary and the data. */
static int write_run(const struct run *run, struct terminal *summary, json_t *data,
                     const char *bundle_dir, const char *path, struct error *err)
{
    struct buffer page = {0};
    int result =
        compose(&page, run->manifest.name, buffer_text(&summary->text), data, bundle_dir, err);
    if (result == 0)
        result = file_replace(path, &page, err);
    buffer_free(&summary->text);
    buffer_free(&page);
    return result;
}

int page_write(const struct analysis *analysis, const char *bundle_dir, const char *path,
               struct error *err)
{
    struct terminal summary = {.width = SCREEN_COLUMNS};
    document_to_terminal(&summary, summary_document(analysis));
    /* The parts come first, so that no analysis shares the memory with the whole run's JSON. */
    json_t *parts = parts_json(analysis), *data = report_json_for_page(analysis);
    json_put(data, "parts", parts);
    return write_run(analysis->run, &summary, data, bundle_dir, path, err);
}

int page_write_simulation(const struct sim_analysis *analysis, const char *bundle_dir,
                          const char *path, struct error *err)
{
    struct terminal summary = {.width = SCREEN_COLUMNS};
    document_to_terminal(&summary, simulation_document(analysis));
    return write_run(analysis->run, &summary, simulation_json(analysis, true), bundle_dir, path,
                     err);
}

int page_of_card(struct buffer *page, const struct card *card, const char *bundle_dir,
                 struct error *err)
{
    struct buffer markdown = {0};
    document_to_markdown(&markdown, card_document(card));
    int result = compose(page, path_of("Job %s", card->scope->jobid).text, markdown.data,
                         json_pack("{so}", "card", card_page_json(card)), bundle_dir, err);
    buffer_free(&markdown);
    return result < 0
               ? error_wrap(err, "this firn was built without the page; use --format markdown")
               : 0;
}

int page_of_comparison(struct buffer *page, const struct run_comparison *comparison,
                       const char *bundle_dir, struct error *err)
{
    struct terminal summary = {.width = SCREEN_COLUMNS};
    document_to_terminal(&summary, comparison_document(comparison));
    int result = compose(page, comparison->runs[NEW]->manifest.name, buffer_text(&summary.text),
                         comparison_json(comparison, NULL), bundle_dir, err);
    buffer_free(&summary.text);
    return result < 0 ? error_wrap(err, "this firn was built without the page") : 0;
}
