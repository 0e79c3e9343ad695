#include "cli/command.h"
#include "cli/job_messages.h"
#include "cli/job_options.h"
#include "cli/message.h"
#include "job/launch/attach.h"

static int parse_pid(const char *word, pid_t *pid, struct error *err)
{
    long long number = word[strspn(word, "0123456789")] ? 0 : strtoll(word, NULL, 10);
    *pid = (pid_t)number;
    if (number < 1 || number > INT32_MAX)
        return error_set(err, "'%s' is not the ID of a process; 'pgrep NAME' finds one", word);
    return 0;
}

static void tell_attached(const struct run *run)
{
    say("attached to process %d; Ctrl-C ends the recording, and leaves the process running",
        (int)run->manifest.launch.attached_pid);
}

static int attach_to_process(struct invocation *invocation)
{
    const struct settings *settings = &invocation->settings;
    struct error err;
    pid_t pid;
    if (parse_pid(invocation->operands[0], &pid, &err) < 0)
        return command_misused(invocation->command, &err);
    struct job_request request = {settings, .output = option_value(invocation, "output")};
    int status =
        job_attach(with_messages(request), pid, settings->quiet ? NULL : tell_attached, &err);
    return err.text[0] ? fail(&err, status) : status;
}

const struct command attach_command = {
    .name = "attach",
    .operands = "PID",
    .purpose = "Profile a process that is running, and leave it running",
    .example = "firn attach --duration 30 $(pgrep -n solver)",
    .options =
        {
            {"duration", 0, "SECONDS",
             "let go after so long (default: at Ctrl-C, or when the process ends)",
             "sampling.duration"},
            {OPTION_OUTPUT},
            {OPTION_NAME},
            {OPTION_FREQUENCY},
            {OPTION_SAMPLER},
            {OPTION_INTERVAL},
            {OPTION_NO_SENSORS},
            {OPTION_NO_SOURCE},
            {OPTION_SOURCE_MAP},
            {"no-calibrate", 0, NULL, "changes nothing: only cached ceilings are ever used",
             "calibrate", "false"},
            {OPTION_STRICT},
            {OPTION_QUIET},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = attach_to_process,
};
