#!/usr/bin/env bats
# Launchers that a script starts.
# shellcheck disable=SC2016

load helpers
load cluster
load mpi_sums
export SETTING=$DENSE_SAMPLING

# script NAME: from standard input.
script() {
    { echo '#!/bin/bash' && cat; } >"$1"
    chmod +x "$1"
}

@test "a script with one launch gives its ranks and calls, with either sampler and without ptrace" {
    build refuse refuse_perf.c
    CC=mpicc.mpich build app mpi_calls.c
    script job.sh <<<'mpirun.mpich -n 3 ./app; exit 3'
    for runner in env as_user "as_user ./refuse" "./refuse --and-ptrace"; do
        rm -rf run
        # shellcheck disable=SC2086
        exits 3 $runner firn run -o run -- ./job.sh 2>summary
        analyse run
        check '.run | .name == "job.sh" and .exit_code == 3 and .complete and .launcher == "mpirun.mpich"'
        check '[.degradations[].name] - ["perf-unavailable"] == []'
        jq '.degradations = []' report.json >plain && mv plain report.json
        check_known_calls mpi_calls.c
    done
}

@test "several launches are phases, and the script's own work counts once" {
    CC=mpicc.openmpi build app mpi_fates.c
    CC=mpicc.mpich build calls mpi_calls.c
    build split split.c
    build serial burn.c -DNAME=serial_work
    script inner.sh <<<"PATH=/usr/bin:/bin; cd /; $(command -v mpirun.mpich) -n 3 $PWD/calls"
    script job.sh <<'END'
./serial 0.3
firn annotate solve
mpirun.openmpi --version >/dev/null
(mpirun.openmpi -n 2 ./app) | cat
firn annotate --end
./inner.sh
./serial 0.3
END
    for sampler in $(samplers); do
        profile "$sampler" -- bash job.sh
        check 'undegraded and (.ranks | length) == 3 and [.phases[].name] == ["solve", "app-1", "calls-2"]'
        check 'hot("serial_work").seconds.value | between(0.45; 0.7)'
        check 'hot("work").seconds.value | between(0.65; 0.95)'
        check '.balance.imbalance | .value == null and (.reason | contains("--phase"))'
        local whole
        whole=$(ask '.ranks[0].cpu_seconds.value')
        analyse run --phase solve/app-1
        check '[.ranks[].rank] == [0, 1] and .balance.busiest_rank == 1 and call("MPI_Recv").count == 1 and all(.hotspots[]; .name != "serial_work")'
        check "$whole - .ranks[0].cpu_seconds.value | between(0.55; 1.3)"
        analyse run --phase calls-2
        check_known_calls mpi_calls.c
    done
}

@test "the functions of two programs from one source are told apart" {
    CC=mpicc.openmpi build first mpi_fates.c
    CC=mpicc.mpich build second mpi_fates.c
    script job.sh <<<'mpirun.openmpi -n 2 ./first; mpirun.mpich -n 2 ./second'
    profile auto -- ./job.sh
    check '[.hotspots[] | select(.name == "work").label | sub(":[0-9]+"; "")] | sort ==
        ["work (mpi_fates.c) in first", "work (mpi_fates.c) in second"]'
    check '[.costs[] | select(.activity == "in MPI").name] | contains(["main in first", "main in second"])'
    check '[.findings[].function | strings | select(startswith("work "))] == []'
}

@test "a Python driver's launches may overlap, and each sees what it would without firn" {
    CC=mpicc.mpich build app mpi_calls.c
    cat >driver.py <<'END'
import subprocess
jobs = [subprocess.Popen(["mpiexec.hydra", "-n", "3", "./app"]) for _ in range(2)]
print([job.wait() for job in jobs], subprocess.call("mpirun.mpich -n 1 false", shell=True))
END
    profile auto -- /usr/bin/python3 driver.py >out
    is "$(tail -1 out)" "[0, 0] 1"
    check 'undegraded and call("MPI_Isend").count == 60'
    # Phases are listed by their starts, and the ranks of either launch may come first.
    check '[.phases[].name] - ["imports"] | (.[:2] | sort) + .[2:] == ["app-1", "app-2", "false-3"]'
}

@test "srun in a batch script gives one run" {
    start_slurm
    CC=mpicc.openmpi build app mpi_fates.c
    script job.sh <<<"$SERVERS/usr/bin/srun -n 2 -O --mpi=pmix ./app"
    sbatch -W -n 2 -O -o batch.log --wrap 'firn run -o run -- ./job.sh'
    analyse run
    check 'undegraded and .run.launcher == "srun" and .balance.busiest_rank == 1 and call("MPI_Recv").count == 1'
}

@test "a script's launch reaches another host, and can be traced and replayed" {
    start_two_hosts
    CC=mpicc.openmpi build app mpi_fates.c
    script job.sh <<<"sleep 0.5; ${ACROSS[*]} -H alpha,beta ./app"
    on_alpha firn run -o run --trace -- ./job.sh
    analyse run
    check '[.ranks[].host] == ["alpha", "beta"] and .balance.busiest_rank == 1 and (degraded("trace-incomplete") | not)'
    firn simulate run --json >report.json
    check '.replay | .predicted_seconds.value / .measured_seconds.value | between(0.5; 1.5)'
}

@test "--delay and --duration count from the script's start" {
    build app burn.c
    build late burn.c -DNAME=late_work
    script job.sh <<<'mpirun.mpich -n 2 ./app 0.3; sleep 4; mpirun.mpich -n 2 ./late 0.3'
    profile auto --delay 3.5 -- ./job.sh
    check '[.hotspots[].name | select(endswith("work"))] == ["late_work"]'
    profile auto --duration 3.5 -- ./job.sh
    check '[.hotspots[].name | select(endswith("work"))] == ["work"]'
}

@test "a launch that is not understood, has a firn of its own or comes too late runs as it is" {
    echo '-n 2 touch started' >appfile
    script job.sh <<'END'
mpirun.openmpi --app appfile
firn run -q -o around -- mpirun.mpich -n 2 true
mpirun.mpich -n 2 firn run -q -o inside -- true
(wait_for test -e over; mpirun.mpich -n 1 sh -c 'cat /proc/$PPID/comm >parent.new; mv parent.new parent') >/dev/null 2>&1 3>&- &
END
    profile auto -- ./job.sh
    [[ -e started ]]
    check 'degraded("launch-not-understood") and .run.launcher == null'
    for run in around inside; do
        analyse $run
        check '[.ranks[].exit_code] == [0, 0]'
    done
    touch over
    wait_for test -e parent
    is "$(<parent)" hydra_pmi_proxy
}

@test "a launcher that firn cannot see is named, and a setting keeps firn out of scripts" {
    script job.sh <<<'env -u LD_PRELOAD mpirun.openmpi -n 2 true; :'
    profile auto -- ./job.sh
    check 'gap("right before the launcher")'
    script job.sh <<<'[[ $LD_PRELOAD != *firn-launch* ]]'
    exits 1 profile auto -- ./job.sh
    echo 'follow_launches = false' >firn.toml
    profile auto -- ./job.sh
}

@test "a launch that failed is named, though the script goes on" {
    CC=mpicc.openmpi build app mpi_fates.c
    script job.sh <<<'mpirun.openmpi -n 2 ./app exit; mpirun.openmpi -n 2 ./app'
    profile auto -- ./job.sh
    contains "$(full_summary)" 'The launch `app-1` failed: rank 1 had the exit code 5.'
    check '.run.exit_code == 0 and .ranks[1].exit_code == 5'
    analyse run --phase app-2
    check '[.ranks[].exit_code] == [0, 0] and all(.findings[]; .kind != "failed-launch")'
}

@test "without MPI, the script's own time makes no rank late, and memory adds up" {
    script job.sh <<'END'
sleep 2
mpirun.mpich -n 2 /usr/bin/python3 -W ignore hold.py
sleep 0.6
END
    printf 'import time\ndata = b"x" * 200 * 2**20\ntime.sleep(1.5)\n' >hold.py
    profile auto -- ./job.sh
    check '(.balance.imbalance.value // 1) < 1.3 and any(.phases[]; .name == "hold.py-1")'
    check '.memory.peak_bytes.value / 1048576 | between(400; 480)'
}

@test "a launch that is missed beside one that is seen, or outlives the script, is a degradation" {
    script job.sh <<<'mpirun.mpich -n 2 true; LD_PRELOAD= mpirun.mpich -n 2 sleep 0.5'
    profile auto -- ./job.sh
    check 'degraded("launch-missed")'
    script job.sh <<<'mpirun.mpich -n 2 bash -c "touch started; wait_for test -e over" <&0 >/dev/null 2>&1 3>&- & wait_for test -e started'
    profile auto -- ./job.sh
    touch over
    check 'degraded("children-outlived") and (degraded("collector-died") | not) and .run.wall_seconds >= .ranks[0].wall_seconds.value - 0.001'
}

@test "a sanitized program with defaults of its own runs, in a script and as a rank" {
    echo 'const char *__asan_default_options(void) { return "detect_leaks=0"; } int main(void) {}' | gcc -fsanitize=address -x c - -o app
    script job.sh <<<./app
    profile auto -- ./job.sh
    profile auto -- mpirun.mpich -n 1 ./app
}
