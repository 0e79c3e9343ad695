#include <unistd.h>

#include "cli/command.h"
#include "cli/message.h"
#include "job/doctor/doctor.h"

static const char *const verdict_names[] = {
    [VERDICT_OK] = "ok",
    [VERDICT_LIMITED] = "limited",
    [VERDICT_FAILED] = "failed",
};

static int print_as_json(const struct diagnosis *diagnosis, bool usable)
{
    json_t *json = json_object();
    json_put_bool(json, "ok", usable);
    json_put_text(json, "sampler", diagnosis->sampler);
    json_put_text(json, "resolution", diagnosis->resolution);
    json_t *checks = json_put_array(json, "checks");
    array_each (check, &diagnosis->checks) {
        json_t *item = json_push_object(checks);
        json_put_text(item, "name", check->name);
        json_put_text(item, "status", verdict_names[check->verdict]);
        json_put_text(item, "detail", check->detail);
        json_put_text(item, "remedy", check->remedy);
    }
    return print_json(json);
}

static int print_as_text(const struct diagnosis *diagnosis)
{
    struct terminal out = terminal_for(STDOUT_FILENO);
    array_each (check, &diagnosis->checks) {
        terminal_put(&out, check->verdict == VERDICT_OK ? STYLE_ACCENT : STYLE_WARNING, "%-8s",
                     verdict_names[check->verdict]);
        terminal_put(&out, STYLE_BOLD, "%-12s", check->name);
        if (check->remedy)
            terminal_paragraph(&out, "%s. Remedy: %s.", check->detail, check->remedy);
        else
            terminal_paragraph(&out, "%s", check->detail);
    }
    terminal_end_line(&out);
    terminal_paragraph(&out, "Sampler for 'firn run': %s.", diagnosis->sampler);
    return print_result(&out);
}

static int doctor(struct invocation *invocation)
{
    struct diagnosis diagnosis = {0};
    diagnose_machine(&diagnosis, &invocation->settings);
    if (invocation->operand_count)
        diagnose_command(&diagnosis, invocation->operands);
    bool usable = true;
    array_each (check, &diagnosis.checks)
        usable &= check->verdict != VERDICT_FAILED;
    int status = option_value(invocation, "json") ? print_as_json(&diagnosis, usable)
                                                  : print_as_text(&diagnosis);
    diagnosis_free(&diagnosis);
    return usable ? status : EXIT_FAILURE;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "[-- COMMAND...]",
    .purpose = "Try what firn needs here, and tell how far a command's time can be attributed",
    .example = "firn doctor -- ./solver",
    .options = {{"json", 0, NULL, "print the checks as JSON"}},
    .wraps_command = true,
    .run = doctor,
};
