#!/usr/bin/env bats
# Both forms of launch, under real launchers, and what firn does when ranks are missing.
# shellcheck disable=SC2016

load helpers
load cluster

check_pair() {
    check '.run | .name == "app" and .exit_code == 0 and .complete'
    check '[.ranks[].rank] == [0, 1] and .balance.busiest_rank == 1 and call("MPI_Recv").count == 1'
    check 'hot("work") | .threads == 2 and .busiest_rank == 1'
}

# both_forms LAUNCHER...: each gives one run and one summary.
both_forms() {
    profile auto -- "$@" ./app
    check_pair
    rm -rf .firn
    "$@" firn run -- ./app 2>summary
    (($(grep -c '^Report:' summary) == 1))
    [[ $(find .firn -mindepth 1 -maxdepth 1 ! -name .gitignore) == .firn/app-[0-9-]*[0-9] ]]
    [[ $(cd .firn/app-*/collect && echo *.journal) == "0.journal 1.journal" ]]
    analyse
    check_pair
}

# as_rank RANK SIZE COMMAND...: with the variables that Open MPI would set.
as_rank() {
    OMPI_COMM_WORLD_RANK=$1 OMPI_COMM_WORLD_LOCAL_RANK=$1 OMPI_COMM_WORLD_SIZE=$2 "${@:3}"
}

@test "both forms work under Open MPI and MPICH" {
    CC=mpicc.openmpi build app mpi_fates.c
    both_forms mpirun.openmpi -n 2
    CC=mpicc.mpich build app mpi_fates.c
    both_forms mpiexec.hydra -n 2
}

@test "both forms work under srun, and a batch script is no rank" {
    start_slurm
    CC=mpicc.openmpi build app mpi_fates.c
    both_forms srun -n2 -O --mpi=pmix
    CC=mpicc.mpich build app mpi_fates.c
    both_forms srun --ntasks 2 -O --mpi pmi2
    profile auto -- srun -n 2 -O --mpi=pmix ./app
    check 'degraded("mpi-worlds-apart")'
    sbatch -W -n 2 -O -o batch.log --wrap 'firn run -o serial -- true'
    analyse serial
    check '.balance == null and .run.launcher == null'
}

@test "two hosts give one run" {
    start_two_hosts
    CC=mpicc.openmpi build app mpi_fates.c
    on_alpha firn run -o run -- "${ACROSS[@]}" -H alpha,beta ./app
    analyse run
    check_pair
    check '[.ranks[].host] == ["alpha", "beta"] and any(.findings[].text; contains("rank 1 on `beta`"))'
    CC=mpicc.mpich build app mpi_fates.c
    # Over TCP, MPICH 4.0 often hangs in MPI_Finalize on a busy machine, without firn too.
    UCX_TLS=sm,self on_alpha mpirun.mpich -hosts alpha,beta -launcher ssh -launcher-exec "$WORK/remote" -iface link0 firn run -o inside -- ./app
    analyse inside
    check_pair
    check '[.ranks[].host] == ["alpha", "beta"]'
}

@test "ranks with the same process ID on different hosts stay apart" {
    need_network_namespaces
    build app burn.c
    for rank in 0 1; do
        as_rank $rank 2 unshare -upf --mount-proc sh -c "hostname node$rank; firn run -o run -- ./app 0.$((2 + 4 * rank))" 3>&- &
    done
    wait
    analyse run
    check '[.ranks[].host] == ["node0", "node1"] and (hot("work") | .threads == 2 and .busiest_rank == 1)'
}

@test "a node that does not share the directory still runs, and is named as missing" {
    start_two_hosts
    CC=mpicc.openmpi build app mpi_fates.c
    mkdir local
    nsenter -t "$BETA" -m -r mount -t tmpfs none "$WORK/local"
    on_alpha firn run -o local/run -- "${ACROSS[@]}" -H alpha,beta ./app 2>summary
    analyse local/run
    check '.run.exit_code == 0 and degraded("directory-not-shared") and degraded("counting-incomplete")'
    check '.ranks[1].cpu_seconds.value == null and .balance.imbalance.value == null'
}

@test "a rank that never comes delays the summary by seconds, and is left out of the mean" {
    build app burn.c
    as_rank 0 4 timeout -s KILL 20 firn run -o run -- ./app 0.2 2>first 3>&- &
    as_rank 2 4 timeout -s KILL 20 firn run -o run -- ./app 0.4 2>second
    wait $!
    (($(cat first second | grep -c '^Report:') == 1))
    analyse run
    check 'any(.degradations[]; .name == "counting-incomplete" and (.reason | startswith("ranks 1, 3 left")))'
    check '.balance.imbalance | .quality == "estimated" and (.reason | contains("2 of the 4"))'
    check 'counter("cpu-time") | .total.value / .mean | is(2)'
}

@test "ranks that end far apart wait for nobody, and a failed one lets the launcher end the job" {
    CC=mpicc.openmpi build app mpi_fates.c
    mpirun.openmpi -n 2 firn run -o run -- ./app linger 2>summary
    analyse run
    check 'undegraded and .ranks[0].wall_seconds.value > 6'
    run timeout 20 mpirun.openmpi -n 2 firn run -o failed -- ./app exit
    ((status == 5))
    analyse failed
    check '.ranks[1].exit_code == 5 and .run.exit_code == 5 and hot("work").threads == 2'
}

@test "each step of a script, and each of two launches at once, has a run of its own" {
    mpirun.mpich -n 2 sh -c 'firn run -q --name a -- true; firn run -q --name b -- true' <&0 3>&- &
    mpirun.mpich -n 2 firn run -q --name c -- sleep 0.3
    wait $!
    for run in .firn/*; do
        analyse "$run"
        check '[.ranks[].exit_code] == [0, 0]'
    done
    [[ $(find .firn -mindepth 1 -maxdepth 1 ! -name .gitignore | sort | cut -c7 | xargs) == "a b c" ]]
    run mpirun.mpich -n 2 firn run -o .firn -- touch started
    ((status == 125))
    [[ ! -e started ]]
}

@test "several programs, wrapper scripts, binding and odd arguments are as they are without firn" {
    CC=mpicc.openmpi build app mpi_fates.c
    printf '#!/bin/sh\n{ printf "[%%s]" "$@"; grep Cpus_allowed_list /proc/self/status; } >seen\n./app\n' >wrapper
    chmod +x wrapper
    local line=(mpirun.openmpi --bind-to core:overload-allowed -x A=b -np 1 app : -n 1 ./wrapper '' 'a b' -- -n "it's")
    "${line[@]}"
    mv seen bare
    profile auto -- env B=c "${line[@]}"
    cmp seen bare
    check_pair
}

@test "a line that firn does not understand runs unchanged, and says so" {
    echo '-n 2 touch started' >appfile
    profile auto -- mpirun.openmpi --app appfile
    [[ -e started ]]
    check 'degraded("launch-not-understood") and .balance == null'
}

@test "a launch whose program cannot be found fails as it does without firn" {
    for mpi in openmpi mpich; do
        run "mpirun.$mpi" -n 1 ./absent
        local bare=$status
        run profile auto -- "mpirun.$mpi" -n 1 ./absent
        ((status == bare))
        lacks "$output" "cannot run"
        check 'any(.degradations[]; .name == "launch-not-understood" and (.reason | contains("./absent")))'
    done
    mkdir work
    build work/app burn.c
    profile auto -- mpirun.mpich -wdir work -n 2 ./app 0.1
    check 'undegraded and (.ranks | length) == 2'
}

@test "doctor inspects a launcher's program" {
    build app burn.c
    firn doctor --json -- mpirun.openmpi --oversubscribe -n 2 ./app >report.json
    check '.resolution == "line" and any(.checks[]; .name == "attribution" and (.detail | contains("./app")))'
    exits 1 firn doctor -- mpirun.openmpi -n 2 ./absent
}

# As PALS does, it runs a copy of the program, and tells no size.
stand_in_for_pals() {
    cat >bin/mpiexec <<'END'
#!/bin/bash
size=$2 files=$(mktemp -d -p "$PWD")
while [[ $1 == -* ]]; do shift 2; done
cp "$(command -v "$1")" "$files"
for ((rank = 0; rank < size; rank++)); do
    PALS_RANKID=$rank PALS_LOCAL_RANKID=$rank PALS_APID=$$ "$files/${1##*/}" "${@:2}" &
    ranks+=($!)
    sleep 0.2
done
for rank in "${ranks[@]}"; do wait "$rank" || exit; done
END
    chmod +x bin/mpiexec
}

@test "a launcher that copies the program and tells no size gives one run in both forms" {
    stand_in_for_pals
    build app burn.c
    profile auto -- mpiexec -n 3 -d 1 ./app 0.1
    check 'undegraded and [.ranks[].exit_code] == [0, 0, 0] and hot("work").threads == 3'
    mpiexec -n 3 firn run -o inside -- ./app 0.1 2>summary
    (($(grep -c '^Report:' summary) == 1))
    analyse inside
    check 'undegraded and [.ranks[].exit_code] == [0, 0, 0] and hot("work").threads == 3'
    PATH=/usr/bin:/bin bin/mpiexec -n 2 bin/firn run -o lost -- sh -c 'touch started.$PALS_RANKID'
    [[ -e started.0 && -e started.1 ]]
}

@test "with only PMIX_RANK, MPI tells the size" {
    CC=mpicc.mpich build app mpi_fates.c
    mpirun.mpich -n 2 sh -c 'PMIX_RANK=$PMI_RANK PMIX_NAMESPACE=job exec env -u MPI_LOCALRANKID firn run -o run -- ./app'
    analyse run
    check 'undegraded and .run.launcher == "PMIx" and (.mpi.matrix | length) > 0'
    check_pair
}

@test "a rank has two processes of firn, and each signal arrives once" {
    build habits habits.c
    # signalled LAUNCHER HOW: sends SIGUSR1 to the launcher, or to the processes that match.
    signalled() {
        rm -rf out run
        setsid "$1" -n 1 firn run -q -o run --no-sensors -- ./habits count 10 <&0 >out 3>&- &
        wait_for grep -qs ready out
        local rank
        rank=$(pgrep -f "^firn run -q -o run --no-sensors" | while read -r pid; do [[ $(readlink "/proc/$pid/cwd") != "$PWD" ]] || echo "$pid"; done)
        is "$(pgrep -P "$rank" -l | cut -d' ' -f2 | sort | xargs)" "firn-agent habits"
        case $2 in
        launcher) kill -USR1 $! ;;
        firn) kill -USR1 "$rank" ;;
        all) pgrep -P "$rank" | xargs kill -USR1 "$rank" ;;
        esac
        wait $! || true
        grep -qx 'caught 1' out
    }
    signalled mpirun.openmpi launcher
    for how in launcher firn all; do
        signalled mpirun.mpich $how
    done
}

@test "a signal that a rank sends to its own group arrives once, and not at the launcher" {
    cat >app <<'END'
#!/bin/bash
trap 'echo caught' USR1
kill -USR1 0
sleep 0.3
(trap '' USR1 && kill -USR1 0 && sleep 0.3) &
while ! wait $!; do :; done
END
    chmod +x app
    for mpi in openmpi mpich; do
        is "$(firn run -q -o $mpi --no-sensors -- mpirun.$mpi -n 1 ./app 2>&1 | xargs)" "caught caught"
    done
}

@test "under a launcher of unknown habits, a signal to a rank or to its group arrives once" {
    build habits habits.c
    for group in '' -; do
        rm -rf out run
        PALS_RANKID=0 PALS_LOCAL_RANKID=0 PALS_APID=$$$group \
            setsid firn run -q -o run --no-sensors -- ./habits count 10 <&0 >out 3>&- &
        wait_for grep -qs ready out
        is "$(pgrep -P $! -l | cut -d' ' -f2 | sort | xargs)" "firn-agent habits"
        kill -USR1 -- "$group$!"
        wait $! || true
        grep -qx 'caught 1' out
    done
}

@test "beyond the threshold ranks are sampled thinly, and a node shares one journal" {
    build app burn.c
    build last burn.c -DNAME=only_here
    printf '[sampling]\nrank_threshold = 2\n' >firn.toml
    for sampler in $(samplers); do
        profile "$sampler" --frequency 1000 -- mpirun.openmpi -n 3 ./app 0.2 : -n 1 ./last 1
        [[ $(cd run/collect && echo *.journal) == "node-$(uname -n).journal" ]]
        check 'undegraded and all(.ranks[]; .sampled and .cpu_seconds.value > 0.19) and gap("Some ranks were sampled at only")'
        check 'hot("only_here") | .samples < 120 and (.seconds.value | between(0.85; 1.15))'
        check 'hot("work") | .threads == 3 and (.seconds.value | at_most(0.75))'
    done
}

@test "a limit that leaves perf events no room is named, with its own remedy" {
    need_perf
    build app burn.c
    echo 'sampling.most_events = 1' >firn.toml
    profile auto -- ./app 0.2
    check '.sampling.method == "perf" and hottest.name == "work" and [.degradations[].name] == ["perf-limited"]'
    check '.degradations[0] | (.reason | contains("sampling.most_events")) and (.remedy | contains("bind"))'
    rm firn.toml
    (($(</proc/sys/kernel/perf_event_paranoid) >= 0)) || skip "locked memory has no limit here"
    OMPI_COMM_WORLD_LOCAL_SIZE=64 as_rank 0 64 as_user bash -c 'ulimit -l 0; firn run -o crowded --frequency 1000 -- sh -c "./app 0.2; false"' || true
    analyse crowded
    check '.sampling.method == "timer" and hottest.name == "work" and (degraded("perf-unavailable") | not)'
    check 'any(.degradations[]; .name == "perf-limited" and (.reason | contains("ulimit -l")))'
}

@test "the smallest rings are drained as they fill" {
    need_perf
    (($(</proc/sys/kernel/perf_event_paranoid) >= 0 && $(getconf PAGESIZE) == 4096)) || skip "the rings would be larger here"
    build app burn.c
    PALS_RANKID=0 PALS_LOCAL_RANKID=0 PALS_LOCAL_SIZE=$((16 * $(getconf _NPROCESSORS_ONLN) / $(nproc))) \
        exits 1 as_user bash -c 'ulimit -l 0; firn run -o run -- ./app 1 1'
    analyse run
    [[ $(ask .sampling.method) == perf ]] || skip "this user's other processes hold the locked memory"
    check 'degraded("perf-limited") and (.sampling.lost_share | at_most(0.2)) and hottest.resolution == "line"'
}

@test "with little locked memory and few descriptors, ranks still run and are counted" {
    build app burn.c
    as_user bash -c 'ulimit -l 0 -n 64; firn run -o run -- mpirun.mpich -n 6 ./app 0.1'
    analyse run
    check '.run.exit_code == 0 and all(.ranks[]; .cpu_seconds.value > 0.09) and hot("work").threads == 6'
    rm bin/firn-agent
    profile auto -- mpirun.mpich -n 2 ./app 0.1
    check 'any(.degradations[]; .name == "counting-unavailable" and (.reason | contains("ranks 0-1")))'
    check '.run.exit_code == 0 and all(.ranks[]; .cpu_seconds.value > 0.09)'
}

@test "ranks calibrate their node once between them, and the lead does not" {
    rm settings/firn.toml
    mv bin/firn-calibrate bin/real-calibrate
    printf '#!/bin/sh\necho "rank ${OMPI_COMM_WORLD_SIZE-none}" >>%s/calibrations; exec real-calibrate "$@"\n' "$WORK" >bin/firn-calibrate
    chmod +x bin/firn-calibrate
    profile auto -- mpirun.openmpi -n 2 true
    [[ $(<calibrations) == "rank 2" ]]
    check ".ceilings.dram_bandwidth.value > 0 and .machine.allowed_threads == $(nproc)"
}

@test "a rank that comes after the others have finished still runs" {
    exits 1 as_rank 0 2 firn run -o run -- false
    as_rank 1 2 firn run -o run -- touch started
    [[ -e started ]]
}

@test "an salloc shell is no rank, and a bound wrapper script does not shrink the allocation" {
    SLURM_STEP_ID=4294967290 SLURM_PROCID=0 SLURM_NTASKS=4 profile auto -- true
    check '.run.launcher == null'
    mpirun.openmpi --bind-to core -n 1 sh -c 'firn run -o bound -- true; :'
    analyse bound
    check ".machine.allowed_threads == $(nproc)"
}

@test "a rank that its wrapper binds to another CPU is sampled there" {
    local cpus
    mapfile -t cpus < <(for cpu in $(seq 0 "$(nproc --all)"); do taskset -c "$cpu" echo "$cpu" 2>/dev/null; done)
    ((${#cpus[@]} > 1)) || skip "this takes two CPUs"
    build app burn.c
    for sampler in $(samplers); do
        profile "$sampler" --strict -- mpirun.mpich -n 2 -bind-to "user:${cpus[0]},${cpus[1]}" \
            sh -c "exec taskset -c \$((PMI_RANK ? ${cpus[0]} : ${cpus[1]})) ./app 0.6"
        check 'hot("work") | .threads == 2 and .seconds.value > 0.8 and .resolution == "line"'
    done
}

@test "the ranks of a crowded node start together, and one that never comes holds up nobody" {
    local size=$((4 * $(getconf _NPROCESSORS_ONLN)))
    OMPI_COMM_WORLD_LOCAL_SIZE=$size exits 1 as_rank 0 $size timeout -s KILL 20 firn run -q -o alone -- false
    ((size <= 64)) || skip "a crowd would be too large here"
    profile auto -- mpirun.mpich -n $size true
    is "$(cat run/collect/*.ready | wc -c)" $size
}
