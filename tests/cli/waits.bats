#!/usr/bin/env bats
# Why threads wait. Other load changes how long they do, so these tests look for the cause among the findings,
# and hold times only against bounds that load cannot break. tests/accuracy/waits.bats has the close figures.
# shellcheck disable=SC2016

load helpers

# under SAMPLER COMMAND...: as an ordinary user, to whom perf events are refused for the timer.
under() {
    local refuser=()
    if [[ $1 == timer ]]; then
        [[ -e refuse_perf ]] || build refuse_perf refuse_perf.c
        refuser=(./refuse_perf)
    fi
    rm -rf run
    as_user "${refuser[@]}" firn run -o run -- "${@:2}" >truth 2>summary
    cat summary >&2
    analyse run
}

# found CAUSE FUNCTION SOURCE MARK
found() {
    check ".run.wall_seconds as \$wall | finding(\"$1\") | .function == \"$2\" and .line == $(line_of "$3" "$4") and (.evidence | length) > 0 and
        (.expected_gain_seconds | .high - .low | between(0; \$wall / 2))"
}

@test "a sleep is found on its line, behind a tail call and among idle threads, and each thread's time adds up" {
    need_ptrace
    build app stalls.c
    for sampler in $(samplers); do
        under "$sampler" ./app nap-among-idlers 0.6
        found sleep poll_server stalls.c 'the sleep'
        check '[.findings[] | select(.cause == "sleep")] | length == 1'
        check ".waits[] | select(.function == \"poll_server\") | .kind == \"sleep\" and (.seconds.value | between(0.4; $(jq .waited truth) + 0.2))"
        check '.waits[] | select(.function == "park") | .idle and .threads == 4'
        check '.run.wall_seconds as $wall | (.threads | length) == 6 and (.threads[].wall_seconds | between(0.5; $wall + 0.1))'
        check '[.wall_tree[] | select(.wait == "sleep").seconds] | add | between(0.4; 1e3)'
    done
    contains "$(summary_text)" "stalls.c:$(line_of stalls.c 'the sleep')"
    analyse run --to 0.4
    check '[.waits[] | select(.function == "poll_server").seconds.value] | add | at_most(0.45)'
}

@test "a program built without optimisation has its callers, though a blocked thread tells only two registers" {
    need_ptrace
    build app stalls.c -O0
    under auto ./app nap 0.2
    contains "$(full_summary)" "compiled with -O0,"
    # A sample of CPU time that has no stack may fall there too, and lacks its callers.
    check '.wall_tree as $tree | all($tree[] | select(.name == "poll_server" and .seconds > 0.005) | $tree[.parent];
        .name == "nap" and $tree[.parent].name == "main")'
}

@test "pools, a heartbeat and a join are no findings, and no part of the split" {
    need_ptrace
    build app stalls.c
    under auto ./app idle 0.5
    check 'own_findings | map(select(.kind != "hotspot")) == []'
    check '[.waits[] | select(.idle).kind] | unique == ["child", "other", "sleep"]'
    check '.run.wall_seconds as $wall | [.split[].seconds.value] | add | at_most(1.5 * $wall)'
}

@test "tasks that go round a crowd of threads keep their CPU time under the timer" {
    need_ptrace
    build app stalls.c
    under timer ./app pool
    check "(.hotspots[] | select(.name == \"work\").seconds.value) / $(jq .waited truth) | between(0.6; 1.2)"
}

@test "a stall that many threads share is not idle, and a named pipe is no file" {
    need_ptrace
    build app stalls.c
    mkfifo -m 666 fifo
    { sleep 1 && printf %16s x; } >fifo 3>&- &
    under auto ./app starved
    check '.waits[] | select(.function == "await_input" and .what == "read") | .kind == "pipe" and .threads == 16 and (.idle | not)'
}

@test "a contended lock is found with what its holder runs" {
    need_ptrace
    build app stalls.c
    for sampler in $(samplers); do
        under "$sampler" ./app lock 0.6
        check ".waits[] | select(.kind == \"lock\" and .seconds.value > 0.05) | .function == \"update_table\" and .line == $(line_of stalls.c 'the contended lock')"
        check 'part("lock").seconds.value > 0.1'
        (($(nproc) == 1)) || check 'finding("lock-contention").text | contains("another thread is in `work`")'
    done
}

@test "a thread that is starved of a lock is not idle, nor are threads that take turns at a barrier" {
    need_ptrace
    build app stalls.c
    under auto ./app greedy 0.3
    check '.waits[] | select(.kind == "lock") | .function == "take_all" and (.idle | not)'
    under auto ./app turns 0.3
    check ".waits[] | select(.what == \"barrier\") | .line == $(line_of stalls.c 'the barrier') and (.idle | not)"
}

@test "small writes are found with their file, its bytes and its calls" {
    need_ptrace
    build app stalls.c
    for sampler in $(samplers); do
        under "$sampler" ./app small-writes 1.5
        found small-io write_records stalls.c 'the small write'
        check '.files[] | select(.path | endswith("/records.dat")) | (.written_bytes.value | near(12e6; 1e6)) and (.bytes_per_write | near(8; 0.1))
            and .read_bytes.value < 1e4 and .lines[0].function == "write_records"'
    done
}

@test "page faults are found in the function that touches the memory, and growth in the one that keeps it" {
    need_ptrace
    build app stalls.c
    for sampler in $(samplers); do
        under "$sampler" ./app churn 0.7
        found page-faults advance stalls.c 'the first touch'
        check '.memory.peak_bytes.value | between(40e6; 50e6)'
    done
    under auto ./app leak
    found memory-growth save_history stalls.c 'the growth'
    check '[.findings[].cause] | index("page-faults") == null'
    under auto ./app fill
    check '.memory.peak_bytes.value > 2e8 and ([.findings[].cause] | index("memory-growth") == null)'
}

@test "the finding on page faults says that its time includes the release of pages" {
    cp -r "$ROOT/tests/runs/format-2-waits" run
    analyse run
    check 'finding("page-faults") | (.text | contains("page faults and the release of pages hold the job up for 391 ms")) and
        any(.evidence[]; contains("the faults take 352 ms"))'
}

@test "OpenMP's serial part, barriers and critical sections are told apart, in both runtimes" {
    need_ptrace
    CC=gcc build gnu stalls.c -fopenmp
    CC=clang build llvm stalls.c -fopenmp
    export OMP_NUM_THREADS=2
    # On a busy machine LLVM's spinning threads yield, and so wait for a CPU.
    for app in "active ./gnu" "passive ./llvm"; do
        export OMP_WAIT_POLICY=${app% *}
        under auto "${app#* }" "$([[ $app == *gnu ]] && echo large-frame || echo serial)" 0.3
        check '(.openmp.serial_share.value | between(0.1; 0.9)) and any(.waits[]; .what == "serial part" and .function == "prepare")'
        under auto "${app#* }" uneven 0.3
        check '.openmp.regions[0] | .function == "triangular [OpenMP]" and .imbalance > 1.4 and .barrier_seconds.value > 0.1 and .critical_seconds.value == 0'
        lacks "$(sed -n '/^Hotspots/,/^$/p' summary)" omp.so
    done
    under auto ./gnu nested 0.3
    check '.openmp.threads | between(2; 6)'
    OMP_WAIT_POLICY=active under auto ./gnu critical 0.3
    check ".waits[] | select(.what == \"critical section\") | .line == $(line_of stalls.c 'the critical section')"
}

@test "a sample in the start-up of an OpenMP runtime leaves the team its master" {
    need_ptrace
    printf '#include "burn.h"\n__attribute__((constructor)) APART void set_up(void) { BURN(0.1); }' |
        gcc -O2 -shared -fPIC -I"$PROGRAMS" -x c - -o libgomp-slow.so
    CC=gcc build app stalls.c -fopenmp -Wl,--no-as-needed ./libgomp-slow.so
    OMP_NUM_THREADS=2 under auto ./app uneven 0.3
    check '.openmp | .threads == 2 and .regions[0].function == "triangular [OpenMP]"'
}

@test "waiting for a CPU is blamed on another job or on the job's own binding, and compare allows for the first" {
    need_ptrace
    build app stalls.c
    under auto ./app alone 0.4
    mv run base
    taskset -c "$(first_cpu)" sh -c 'while :; do :; done' 3>&- &
    HOLDERS+=($!)
    disown
    under auto ./app alone 0.4
    check "finding(\"busy-node\").function == \"work\" and (part(\"cpu_wait\").seconds.value | near($(jq .waited truth); 0.15))"
    contains "$(firn compare base run)" "The new run waited about"
    under auto ./app bound 0.4
    check 'finding("oversubscription") | .function == "work"'
}

@test "MPI-IO is I/O with its bytes, and threads that wait in MPI hide no other rank's sleep" {
    need_ptrace
    CC=mpicc.openmpi build app mpi_stalls.c
    under auto mpirun.openmpi -n 2 ./app small-writes
    found small-io dump mpi_stalls.c 'the small write'
    check '(call("MPI_File_write_at") | .bytes == 51200000 and .count == 800000) and (.ranks[].sent_bytes.value | at_most(8))'
    under auto mpirun.openmpi -n 2 ./app late-sleeper
    found sleep fetch_input mpi_stalls.c 'the sleep'
    check '(part("off_cpu").seconds.value > 0.8) and ([.mpi.calls[].share.value] | add | at_most(1))'
}

@test "the memory that MPI shares through files is none of the user's I/O" {
    need_ptrace
    for mpi in mpich openmpi; do
        CC=mpicc.$mpi build app mpi_fates.c
        under auto "mpirun.$mpi" -n 2 ./app
        check '[.files[].path | select(startswith("/dev/shm/"))] == []'
    done
}

@test "without ptrace a sleep has its time but no place, and the report says so; a setting turns it all off" {
    build app stalls.c
    build refuse_perf refuse_perf.c
    ./refuse_perf --kill --and-ptrace firn run -q -o run -- ./app nap 0.5
    analyse run
    check '.threads[0].blocked_seconds > 0.3 and any(.findings[]; .kind == "off-cpu") and gap("where threads are blocked")'
    printf '[sampling]\nwaits = false\n' >firn.toml
    profile auto -- ./app nap 0.3
    check '.waits == [] and .threads == [] and part("off_cpu").seconds.value > 0.25'
}
