#!/usr/bin/env bats
# The sampler for users without perf events, on programs that tempt it into a wrong answer or a hang.
# shellcheck disable=SC2016

load all
load ../cli/harm

@test "clock-paced loops" {
    need_ptrace
    build app misleading.c
    build refuse_perf refuse_perf.c
    for period in 0.001 0.002 0.004 0.01; do
        rm -rf run
        truth=$(as_user ./refuse_perf firn run -q -o run -- ./app paced $period 2)
        analyse run
        figure "share, every $period s" 'hot("sense").inclusive_share.value' "$truth" 0.03
    done
}

@test "a system call every microsecond" {
    need_ptrace
    build app misleading.c
    truth=$(profile timer -- ./app frequent-calls 6)
    figure "share of the work between" 'hot("compute").share.value' "$truth" 0.05
}

@test "sampling that thins out" {
    build app misleading.c
    printf '[sampling]\nthin_after = 1\n' >firn.toml
    for sampler in $(samplers); do
        profile "$sampler" -- ./app halves 6
        CASE="thinning, $sampler" figure seconds 'hot("leaf").seconds.value' 6 3%
        CASE="thinning, $sampler" figure "share of the late caller" 'hot("leaf") | caller("late").share.value' 0.5 0.02
    done
}

@test "ThreadSanitizer, 200 runs" {
    CC=clang build app misleading.c -fsanitize=thread
    build refuse_perf refuse_perf.c
    local run all way failures=0
    mapfile -t all < <(ways)
    for run in {1..200}; do
        read -ra way <<<"${all[run % ${#all[@]}]}"
        [[ $(timeout -s KILL 20 "${way[@]}" setarch -R ./app allocate) == "done" ]] || failures=$((failures + 1))
    done
    analyse
    figure "runs that hung or failed" $failures 0 0
}
