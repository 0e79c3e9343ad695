/* Prints docs/reference.md, from the tables that the code itself goes by. */
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "run/degradation.h"
#include "run/schema.h"
#include "sensors/metrics.h"
#include "sim/settings.h"

static void put_cell(const char *text)
{
    for (; *text; text++)
        printf("%s%c", *text == '|' ? "\\" : "", *text);
}

static void print_command(const struct command *command)
{
    printf("### `firn %s`\n\n%s.\n\n| option | does |\n|---|---|\n", command->name,
           command->purpose);
    each_option (option, command) {
        if (option->letter)
            printf("| `-%c`, ", option->letter);
        printf("%s`--%s%s", option->letter ? "" : "| ", option->name, option->argument ? " " : "");
        put_cell(option->argument ? option->argument : "");
        fputs("` | ", stdout);
        put_cell(option->help);
        puts(" |");
    }
    puts("");
}

static void print_degradations(void)
{
    puts("## Degradations\n\n| name | remedy |\n|---|---|");
    for (int kind = 0; kind < DEGRADATION_KIND_COUNT; kind++) {
        struct degradation degradation = degradation_of((enum degradation_kind)kind, "");
        printf("| `%s` | %s |\n", degradation.name, degradation.remedy);
    }
}

static void print_table(const struct table_schema *table)
{
    static const char *const types[] = {
        [COLUMN_INT] = "int64", [COLUMN_REAL] = "double", [COLUMN_TEXT] = "text"};
    printf("\n### `%s`\n\n%s\n\n| column | type | meaning |\n|---|---|---|\n", table->name,
           table->meaning);
    for (const struct column_schema *at = table->columns; at->column.name; at++) {
        printf("| `%s` | ", at->column.name);
        if (at->refers_to)
            printf("id in `%s`", at->refers_to);
        else
            printf("%s%s", types[at->column.type], at->optional ? " or null" : "");
        printf(" | %s |\n", at->meaning);
    }
}

static void print_simulation_keys(void)
{
    puts("\n## Settings of `firn simulate`\n\n| key | default | meaning |\n|---|---|---|");
    for (const struct sim_key *key = sim_keys; key->name; key++) {
        printf("| `%s` | %s | %s", key->name, key->standard, key->meaning);
        if (key->choices)
            printf(": `%s`", key->choices);
        for (const struct algorithm *at = algorithms; key->type == KEY_ALGORITHM && at->name; at++)
            if (strcmp(key->name, path_of("%sAlgorithm", collective_names[at->collective]).text) ==
                0)
                printf("%s, `%s`", at == algorithm_of(at->collective, NULL) ? ": `auto`" : "",
                       at->name);
        puts(" |");
    }
}

int main(void)
{
    puts("# Reference\n\nThis page is generated from "
         "the code: "
         "`build/tests/unit/print_reference >docs/reference.md`.\n");
    puts("## Options\n");
    each_command (command)
        print_command(*command);
    print_degradations();
    puts("\n## Tables in `pivot/`");
    each_table (table)
        print_table(table);
    puts("\n## Metrics of the sensors\n\n| name | meaning |\n|---|---|");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        printf("| `%s` | %s |\n", metrics[metric].name, metrics[metric].help);
    print_simulation_keys();
    return 0;
}
