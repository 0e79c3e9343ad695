#!/usr/bin/env bats
# firn attach, on processes that the tests have started.

load helpers
export SETTING=$DENSE_SAMPLING

teardown() {
    touch "$WORK"/{go,end}
    [[ -z $TARGET ]] || wait_for has_ended "$TARGET"
    clean_up
}

# start COMMAND...: a mode of running.c, which leaves its ID in TARGET.
start() {
    rm -rf ready go 'done' end first second leave run
    [[ -e running ]] || build running running.c
    "$@" 3>&- &
    TARGET=$!
    wait_for test -e ready
}

has_ended() {
    ! grep -qs '^State:.[^Z]' /proc/"$1"/task/*/status
}

is_recording() {
    firn report --json run 2>/dev/null | jq -en 'input.counters | length > 0' >/dev/null 2>&1
}

# Under Yama, only root may trace what it has not started.
attaching_samplers() {
    if has_perf; then echo perf; fi
    if may_trace; then echo timer; fi
}

may_trace() {
    stops_threads && ! grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope
}

# refuses STATUS WORDS COMMAND...
refuses() {
    run "-$1" "${@:3}"
    contains "$output" "$2"
    is "${#lines[@]}" 1
    [[ ! -e run ]]
}

@test "old and new threads and children are sampled, and the accounts leave out the past" {
    for sampler in $(attaching_samplers); do
        start ./running family
        firn attach -o run --sampler "$sampler" "$TARGET" 2>summary 3>&- &
        firn=$!
        wait_for is_recording
        touch go
        wait_for test -e 'done'
        kill -INT $firn
        wait $firn
        analyse run
        check 'hot("old_thread", "old_child", "new_thread", "new_child").resolution == "line"'
        # Each of the three pasts has 0.3 s, 20,000 faults and as many bytes.
        check '.run.cpu_seconds.value | between(0.95; 1.25)'
        # The report would fill a gap in the accounts from the samples.
        jq -e '.ending | .user_seconds + .system_seconds > 0.95' run/manifest.json
        check 'counter("page-faults").total.value | between(2000; 10000)'
        check 'counter("written-bytes").total.value == 2000'
        check '.run.complete and .run.exit_code == null and .ranks[0].exit_code == null'
        check '(degraded("children-outlived") or degraded("run-incomplete")) | not'
        check ".run.attached == {pid: $TARGET, process_ended: false}"
        contains "$(summary_text)" "attached to process $TARGET, which went on running"
        [[ -s run/report.html ]]
        touch end
        wait "$TARGET"
    done
}

@test "an ordinary user's attach lasts for --duration, hides secrets, and compares" {
    need_perf
    may_trace || skip "the timer cannot attach here"
    build refuse_perf refuse_perf.c
    start as_user sh -c 'echo $$ >pid; exec ./running crowd 0 --password=hunter2'
    as_user firn attach -q -o base --duration 0.3 "$(<pid)"
    as_user ./refuse_perf firn attach -q -o run --duration 0.3 "$(<pid)"
    analyse base
    check '.sampling.method == "perf" and (.run.wall_seconds | between(0.3; 60))'
    check '.selection == null and .run.name == "running" and .run.command[1] == "crowd"'
    run -1 grep -r hunter2 base
    analyse run
    check '.sampling.method == "timer" and degraded("perf-unavailable")'
    run -0 firn compare base run
    contains "$output" "run was attached"
    lacks "$output" failed
    exits 121 as_user ./refuse_perf firn attach -q -o strict --strict --duration 0.01 "$(<pid)"
}

@test "the end of the process ends the attach, and its parent gets its status" {
    for sampler in $(attaching_samplers); do
        start ./running crowd 0
        firn attach -q -o run --sampler "$sampler" "$TARGET" 3>&- &
        firn=$!
        wait_for recorded work run
        touch end
        exits 7 wait "$TARGET"
        wait $firn
        analyse run
        check '.run.exit_code == null and .run.attached.process_ended and .run.complete'
        check '.run.text | endswith("which ended meanwhile")'
        check '.run.cpu_seconds | .value > 0 and .quality == "estimated"'
    done
}

@test "a firn that is killed leaves the process running, and takes its helpers along" {
    for sampler in $(attaching_samplers); do
        start ./running crowd 0
        firn attach -q -o run --sampler "$sampler" "$TARGET" 3>&- &
        firn=$!
        wait_for recorded work run
        helpers=$(pgrep -P $firn)
        kill -KILL $firn
        for helper in $helpers; do
            wait_for has_ended "$helper"
        done
        touch end
        exits 7 wait "$TARGET"
    done
}

@test "of 1,000 threads, the busy one has perf events even if descriptors are short" {
    need_perf
    start taskset -c "$(first_cpu)" ./running crowd 1000
    (ulimit -n 256 && exec firn attach -q -o run --sampler perf "$TARGET") 3>&- &
    firn=$!
    wait_for recorded work run
    kill -TERM $firn
    wait $firn
    analyse run
    check 'any(.degradations[]; .name == "sampling-incomplete" and (.reason | contains("ulimit")))'
    rm -r run
    ! may_trace || refuses 1 "ulimit -Hn" prlimit -n256 firn attach -o run --sampler timer "$TARGET"
}

@test "what cannot be attached to is named, and leaves no run" {
    build refuse_perf refuse_perf.c
    start ./running crowd 0
    refuses 2 "'12x' is not the ID of a process" firn attach -o run 12x
    refuses 2 "is not the ID of a process" firn attach -o run $((2 ** 32 + TARGET))
    refuses 1 "there is no process 4194305" firn attach -o run 4194305
    refuses 1 "is this firn itself" sh -c 'exec firn attach -o run $$'
    refuses 1 "would profile itself" sh -c 'firn attach -o run $$; exit $?'
    thread=$(find "/proc/$TARGET/task" -mindepth 1 -maxdepth 1 ! -name "$TARGET" -printf %f)
    refuses 1 "is a thread of process $TARGET" firn attach -o run "$thread"
    ((EUID != 0)) || refuses 1 "belongs to another user" as_user firn attach -o run "$TARGET"

    mkdir -p root/proc/sys/kernel/yama
    echo 1 >root/proc/sys/kernel/yama/ptrace_scope
    FIRN_SYSROOT=$PWD/root refuses 1 "refuses perf_event_open, and kernel.yama.ptrace_scope is 1" \
        ./refuse_perf --and-ptrace firn attach -o run "$TARGET"

    sh -c '(until [ -e orphaned ]; do sleep 0.05; done) & echo $! >zombie; exec sleep 600' 3>&- &
    HOLDERS+=($!)
    wait_for grep -qx sleep /proc/$!/comm
    touch orphaned
    wait_for has_ended "$(<zombie)"
    refuses 1 "is a zombie" firn attach -o run "$(<zombie)"
}
