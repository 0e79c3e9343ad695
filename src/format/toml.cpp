#include "format/toml.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <string_view>
#include <toml++/toml.h>

namespace
{

constexpr long most_dots = 10000;

toml_type describe(const toml::node &node, std::string &text)
{
    if (node.is_string()) {
        text = node.value_or("");
        return TOML_TEXT;
    }
    if (node.is_boolean()) {
        text = node.value_or(false) ? "true" : "false";
        return TOML_BOOLEAN;
    }
    if (!node.is_number())
        return TOML_OTHER;
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), "%.15g", node.value_or(1e300));
    text = digits.data();
    return TOML_NUMBER;
}

int visit_table(const toml::table &table, const std::string &path, toml_visitor *visit,
                void *context, error *err)
{
    for (const auto &[key, node] : table) {
        std::string name(key.str()), text;
        int result;
        if (const toml::table *inner = node.as_table()) {
            name.insert(0, path.empty() ? path : path + '.');
            result = visit_table(*inner, name, visit, context, err);
        } else {
            toml_type type = describe(node, text);
            toml_entry entry{path.c_str(), name.c_str(), type, text.c_str(),
                             node.source().begin.line};
            result = visit(&entry, context, err);
        }
        if (result < 0)
            return -1;
    }
    return 0;
}

int visit_text(std::string_view text, toml_visitor *visit, void *context, error *err)
{
    /* Each dot of a key costs the parser a frame of the stack. */
    if (std::count(text.begin(), text.end(), '.') > most_dots)
        return error_set(err, "it has more than the limit of %ld dots; nest its keys less deeply",
                         most_dots);
    try {
        return visit_table(toml::parse(text), "", visit, context, err);
    } catch (const toml::parse_error &problem) {
        return error_set(err, "line %u, column %u: %s (write text in quotes, and numbers as 0.8)",
                         problem.source().begin.line, problem.source().begin.column,
                         problem.what());
    }
}

} // namespace

int toml_visit(const buffer *document, toml_visitor *visit, void *context, error *err)
{
    saved_text text{};
    int result = saved_text_over(&text, buffer_text(document), document->size, err);
    if (result == 0)
        result = saved_text_check(&text, text.start, text.end, err);
    if (result == 0)
        result = visit_text({text.start, static_cast<size_t>(text.end - text.start)}, visit,
                            context, err);
    saved_text_close(&text);
    return result;
}
