#!/usr/bin/env bats
# Debian's own kernel, for an ordinary user: it refuses perf events unless told otherwise, and it has Yama.
# shellcheck disable=SC2016

load platforms
load guest

record_all() {
    [[ $1 == default ]] || kernel_setting perf_event_paranoid "$1"
    kernel_setting yama/ptrace_scope "$2"
    as_user firn doctor --json >doctor.json
    record serial -- ./burn 1
    record waiting -- ./stalls nap 0.5
    record around -- mpirun.mpich -n 2 ./ranks 2
    as_user mpirun.mpich -n 2 firn run -o inside -- ./ranks 2
}

# boot_with PARANOID PTRACE_SCOPE
boot_with() {
    need_guest amd64
    build burn burn.c
    build stalls stalls.c
    CC=mpicc.mpich build ranks mpi_burn.c
    in_guest "${STEADY_CLOCK[@]}" -- record_all "$@"
}

# found_hotspots SAMPLER DEGRADATIONS
found_hotspots() {
    local run
    analyse serial
    check "hottest | .name == \"work\" and .lines[0].line == $(line_of burn.c 'the hot line') and caller(\"main\")"
    for run in around inside; do
        analyse $run
        check '[.ranks[].sampled] == [true, true] and call("MPI_Ibarrier").count == 4'
        check 'hottest | .name == "work" and .threads == 2 and caller("main")'
    done
    for run in serial waiting around inside; do
        analyse $run
        check ".run.exit_code == 0 and .sampling.method == \"$1\" and [.degradations[].name] == $2"
    done
}

blames_paranoia() {
    check '.degradations[0] | (.reason | contains("perf_event_paranoid is 3")) and (.remedy | contains("perf_event_paranoid=2"))'
}

found_the_sleep() {
    analyse waiting
    check "finding(\"sleep\") | .function == \"poll_server\" and .line == $(line_of stalls.c 'the sleep')"
}

knows_only_that_it_blocked() {
    analyse waiting
    check 'gap("unknown where threads are blocked") and all(.waits[]; .function != "poll_server")'
    check '[.waits[].seconds.value] | add | between(0.4; 1e3)'
}

doctor_says() {
    is "$(jq -r --arg name "$1" '.checks[] | select(.name == $name).status' doctor.json)" "$2"
    contains "$(jq -r --arg name "$1" '.checks[] | select(.name == $name).detail' doctor.json)" "$3"
}

@test "as Debian ships it and with Yama, the timer finds hotspots and waits" {
    boot_with default 1
    doctor_says perf limited "perf_event_paranoid is 3"
    doctor_says timer ok "ptrace stopped a test process"
    found_hotspots timer '["perf-unavailable"]'
    blames_paranoia
    found_the_sleep
}

@test "with the remedy applied, perf events find them and nothing is degraded" {
    boot_with 2 1
    doctor_says perf ok "followed a test process"
    found_hotspots perf '[]'
    found_the_sleep
}

@test "where Yama refuses ptrace too, the preloaded timer finds hotspots, and the report says what it lacks" {
    boot_with default 2
    doctor_says timer limited "ptrace_scope is 2"
    found_hotspots timer '["perf-unavailable"]'
    blames_paranoia
    check "gap(\"timed by the kernel's tick\")"
    knows_only_that_it_blocked
}

@test "perf events need no ptrace" {
    boot_with 2 3
    doctor_says timer ok "ptrace_scope is 3"
    found_hotspots perf '[]'
    knows_only_that_it_blocked
}
