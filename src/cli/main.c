#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "process/descriptors.h"
#include "wire/script.h"

static void add_overview(struct buffer *text)
{
    buffer_add_text(text, "firn tells where a job's time went, against which limit, and how far "
                          "each number can be trusted.\n\n"
                          "Usage: firn COMMAND [options]\n\nCommands:\n");
    each_command (command)
        buffer_printf(text, "  %-10s %s\n", (*command)->name, (*command)->purpose);
    buffer_add_text(
        text,
        "\nExample:\n  firn run -- ./solver input.dat\n\n"
        "'firn COMMAND --help' lists a command's options; 'firn --version' prints the version.\n");
}

static const struct command *nearest_command(const char *name)
{
    const struct command *nearest = commands[0];
    each_command (command)
        if (text_distance(name, (*command)->name) < text_distance(name, nearest->name))
            nearest = *command;
    return nearest;
}

int main(int argc, char **argv)
{
    descriptors_plug_standard();
    if (argc > 3 && text_equal(argv[1], STEP_COMMAND))
        return step_invoke(argv + 2);
    struct terminal out = {0};
    if (argc < 2) {
        add_overview(&out.text);
        terminal_flush(&out, STDERR_FILENO);
        return EXIT_USAGE;
    }
    if (argc > 3 && text_equal(argv[1], "rank"))
        return rank_invoke(argv + 2);
    if (argc > 2 && text_equal(argv[1], "help") &&
        text_equal(nearest_command(argv[2])->name, argv[2]))
        return command_invoke(nearest_command(argv[2]), (char *[]){(char[]){"--help"}, NULL});
    if (text_matches_any(argv[1], "help --help -h --version")) {
        if (text_equal(argv[1], "--version"))
            buffer_add_text(&out.text, "firn " FIRN_VERSION "\n");
        else
            add_overview(&out.text);
        return print_result(&out);
    }
    const struct command *command = nearest_command(argv[1]);
    if (text_equal(command->name, argv[1]))
        return command_invoke(command, argv + 2);
    if (text_distance(argv[1], command->name) <= 2 && !text_equal(argv[1], "record"))
        say("unknown command '%s'; did you mean '%s'?", argv[1], command->name);
    else
        say("unknown command '%s'; to profile a program, use 'firn run -- PROGRAM' (see 'firn "
            "--help')",
            argv[1]);
    return EXIT_USAGE;
}
