#include "cli/command.h"

const struct command *const commands[] = {
    &run_command,    &attach_command,    &import_command,    &report_command,
    &plot_command,   &inspect_command,   &simulate_command,  &compare_command,
    &export_command, &ping_pong_command, &annotate_command,  &monitor_command,
    &events_command, &doctor_command,    &calibrate_command, NULL};
