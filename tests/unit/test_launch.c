#include "unit.h"

#include <signal.h>

#include "base/ranges.h"
#include "base/text.h"
#include "job/launch/torchrun.h"
#include "process/helper.h"
#include "process/launchers.h"
#include "process/rank.h"
#include "wire/pace.h"
#include "wire/script.h"

/* The words last until the next call. */
static char **words_of(const char *text)
{
    static struct path words;
    static char *argv[64];
    words = path_of("%s", text);
    char *rest = words.text, **word = argv;
    while ((*word = strsep(&rest, " ")))
        word++;
    return argv;
}

/* The line with @ before each program; or the error; or "" if it has no launcher. */
static struct path wrapped(const char *text)
{
    struct path result = {""};
    struct launch_line line;
    struct error err;
    if (launch_line_parse(&line, words_of(text), &err) < 0) {
        result = path_of("%s", err.text);
    } else if (line.launcher) {
        const char **all = launch_line_wrap(&line, (const char *[]){"@", NULL});
        for (const char **word = all; *word; word++)
            result = path_of("%s%s%s", result.text, word == all ? "" : " ", *word);
        free(all);
    }
    launch_line_free(&line);
    return result;
}

TEST(each_grammar_finds_its_programs)
{
    static const char *const lines[] = {
        "mpirun.openmpi -np 4 --mca btl self,tcp -x A --oversubscribe @ ./a -n 3 : -n 1 @ b",
        "orterun --map-by=ppr:1:node --new-option=1 -- @ ./a",
        "mpiexec.hydra -genv A=1 -genv B 2 -ppn 2 -l @ a : -env C 3 -n 1 @ b",
        "/nowhere/mpiexec -perhost 2 -rr -n 4 @ a",
        "/nowhere/mpirun --with-ft ulfm --display-topo -n 2 --output-directory d @ a",
        "prterun --display-topo 0 --add-host h --prepend-env PATH /x --set-sid @ a",
        "prterun --display-topo @ true",
        "srun --segment 2 --spread-segments --stepmgr --oom-kill-step --extra x --treewidth 4 @ a",
        "srun -n4 -lu -K1 -c 2 --exclusive --cpu_bind cores --gpus-per-node 4 @ a -c",
        "srun -N1 : -N2 @ a",
        "flux run -N2 -n 8 -o cpu-affinity=per-task -l @ a",
        "jsrun -n 4 -a1 --gpu_per_rs 1 @ a",
        "torchrun --no-python --nproc_per_node 2 @ a :",
        "timeout -s TERM 60 env A=1 srun -n 2 @ a",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct path bare = path_of("%s", lines[i]);
        for (char *mark; (mark = strstr(bare.text, "@ "));)
            memmove(mark, mark + 2, strlen(mark + 2) + 1);
        assert_string_equal(wrapped(bare.text).text, lines[i]);
    }
}

TEST(a_launcher_that_may_copy_its_program_copies_env)
{
    assert_string_equal(wrapped("/nowhere/mpiexec -n 8 --ppn 4 --depth 2 --env A=1 a").text,
                        "/nowhere/mpiexec -n 8 --ppn 4 --depth 2 --env A=1 /usr/bin/env @ a");
    assert_string_equal(wrapped("/nowhere/mpiexec -d 2 /bin/sh").text,
                        "/nowhere/mpiexec -d 2 /usr/bin/env @ /bin/sh");
}

TEST(the_hook_knows_every_launcher)
{
    static const char *const known[] = {LAUNCHER_NAMES};
    each_launcher (launcher) {
        struct path names =
            path_of("%s %s", launcher->programs, launcher->module ? launcher->module : "");
        for (char *rest = names.text, *name; (name = strsep(&rest, " "));) {
            bool is_known = !*name || *name == '*'; /* mpirun.openmpi and the like */
            for (size_t i = 0; i < COUNT_OF(known); i++)
                is_known |= text_matches_any(name, known[i]);
            assert_true(is_known);
        }
    }
}

TEST(torchrun_is_told_to_start_firn_and_firn_starts_python)
{
    clearenv();
    assert_string_equal(
        wrapped("python3.12 -u -X dev -m torch.distributed.run a.py -m").text,
        "python3.12 -u -X dev -m torch.distributed.run --no_python @ " LAUNCHERS_PYTHON
        " -u a.py -m");
    assert_string_equal(wrapped("python a.py -m torch.distributed.run").text, "");
    assert_string_equal(wrapped("python -m pytest torch.distributed.run").text, "");
    assert_string_equal(wrapped("torchrun --standalone -m train --lr 1").text,
                        "torchrun --standalone --no_python @ " LAUNCHERS_PYTHON
                        " -um train --lr 1");
    setenv("PYTHON_EXEC", "py", 1);
    char *python = torchrun_python();
    assert_string_equal(python, "py");
    free(python);
}

static struct party party_of(const char *options)
{
    struct launch_line line;
    struct party party = {0};
    struct error err;
    assert_int_equal(
        launch_line_parse(&line, words_of(path_of("torchrun %s a.py", options).text), &err), 0);
    torchrun_party(&line, &party);
    launch_line_free(&line);
    return party;
}

TEST(the_torchruns_of_one_job_have_one_key)
{
    clearenv();
    struct party first = party_of("--nnodes 2 --master-addr localhost"),
                 second = party_of("--nnode 2 --node_rank=1 --master_addr 10.0.0.1"),
                 elastic = party_of("--nnodes 2:4 --rdzv-backend c10d --rdzv-endpoint 10.0.0.2:1");
    assert_true(first.size == 2 && first.first_seat == 0 && first.last_seat == 0);
    assert_true(second.key == first.key && second.first_seat == 1 && second.last_seat == 1);
    assert_true(elastic.size == 2 && elastic.first_seat == 0 && elastic.last_seat == 3);
    assert_true(!first.master && second.master == 0x0a000001 && elastic.master == 0x0a000002);
    assert_true(party_of("--nnodes 2 --master-port 1").key != first.key);
    assert_true(party_of("--nnodes 2 --rdzv-id other").key != first.key);
    assert_int_equal(party_of("--nproc-per-node 8").size, 0);
    setenv("PET_NNODES", "2", 1);
    assert_true(party_of("--nproc-per-node 8").key == first.key);
}

TEST(it_does_not_guess)
{
    assert_contains(wrapped("srun --frobnicate 2 a").text, "'--frobnicate'");
    assert_contains(wrapped("srun --multi-prog file").text, "cannot stand before");
    assert_contains(wrapped("mpiexec.mpich -configfile f").text, "cannot stand before");
    assert_contains(wrapped("/nowhere/mpiexec -d 2 a").text, "differently");
    assert_contains(wrapped("srun -n").text, "no program");
    assert_string_equal(wrapped("flux jobs").text, "");
    assert_string_equal(wrapped("/nowhere/mpirun --version").text, "");
    assert_string_equal(wrapped("time ls srun").text, "");
}

TEST(the_innermost_launcher_names_the_rank)
{
    struct rank_identity identity;
    clearenv();
    setenv("SLURM_PROCID", "0", 1);
    setenv("SLURM_NTASKS", "2", 1);
    assert_false(rank_identify(&identity));
    setenv("SLURM_STEP_ID", "0", 1);
    assert_true(rank_identify(&identity) && identity.size == 2);
    setenv("SLURM_STEP_TASKS_PER_NODE", "128(x2),64,32", 1);
    setenv("SLURM_NODEID", "2", 1);
    setenv("PMIX_RANK", "0", 1);
    setenv("PMIX_NAMESPACE", "slurm.pmix.7.0", 1);
    assert_true(rank_identify(&identity) && identity.size == 2 && identity.local_size == 64);
    setenv("PMIX_RANK", "3", 1);
    setenv("PMIX_NAMESPACE", "prterun-node-1@1", 1);
    assert_true(rank_identify(&identity) && identity.rank == 3 && identity.size == 0);
    setenv("MPI_LOCALRANKID", "1", 1);
    setenv("PMI_RANK", "5", 1);
    setenv("PMI_SIZE", "8", 1);
    assert_true(rank_identify(&identity) && identity.rank == 5 && identity.local_rank == 1);
}

TEST(ranges_are_written_and_read)
{
    bool chosen[10] = {0};
    struct error err;
    struct ranges ranges = {0};
    assert_int_equal(ranges_parse("7,0-2,8-99", chosen, 10, &err), 0);
    for (int i = 0; i < 10; i++)
        if (chosen[i])
            ranges_add(&ranges, i);
    assert_string_equal(ranges_phrase(&ranges, "rank"), "ranks 0-2, 7-9");
    ranges_free(&ranges);
    static const char *const bad[] = {"", "1-", "-1", "3-2", "1,,2", "a", "10"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(ranges_parse(bad[i], chosen, 10, &err), -1);
}

TEST(a_week_takes_few_more_buckets_than_an_hour)
{
    int in_hour = 0, in_week = 0;
    for (int64_t age_ns = 0; age_ns < NS_PER_S * 7 * 86400; age_ns += pace_ns(age_ns), in_week++)
        in_hour += age_ns < 3600 * NS_PER_S;
    assert_true(in_hour > 1000 && in_week < 3 * in_hour);
}

TEST(a_tool_succeeds_though_sigchld_is_ignored)
{
    struct buffer output = {0};
    struct error err;
    signal(SIGCHLD, SIG_IGN);
    assert_int_equal(helper_capture((const char *[]){"echo", "yes", NULL}, 20000, &output, &err),
                     0);
    assert_string_equal(buffer_text(&output), "yes\n");
    assert_true(signal(SIGCHLD, SIG_DFL) == SIG_IGN);
    buffer_free(&output);
}

RUN_TESTS(cmocka_unit_test(each_grammar_finds_its_programs),
          cmocka_unit_test(a_launcher_that_may_copy_its_program_copies_env),
          cmocka_unit_test(the_hook_knows_every_launcher),
          cmocka_unit_test(torchrun_is_told_to_start_firn_and_firn_starts_python),
          cmocka_unit_test(the_torchruns_of_one_job_have_one_key),
          cmocka_unit_test(it_does_not_guess),
          cmocka_unit_test(the_innermost_launcher_names_the_rank),
          cmocka_unit_test(ranges_are_written_and_read),
          cmocka_unit_test(a_week_takes_few_more_buckets_than_an_hour),
          cmocka_unit_test(a_tool_succeeds_though_sigchld_is_ignored))
