#!/usr/bin/env bats
# The gate's checks of live accuracy, which show that the collectors tell the truth. Each program
# measures its truth in CPU time, which other load leaves alone, and each bound follows from the number
# of samples. tests/accuracy has the close tolerances.
# shellcheck disable=SC2016

load helpers
load counting

# check_split THREADS
check_split() {
    check ".sampling | .samples as \$n | .seconds | is_amount($1 * 1.2; \$n)"
    check '.sampling.samples as $n | {alpha: 0.5, beta: 0.3, host: 0.2} as $truth |
        hot("alpha", "beta", "host") | $truth[.name] as $share | .share.value | is_share($share; $n)'
    check "hot(\"alpha\") | .samples as \$n | on_line($(line_of split.c alpha-first)).share.value | is_share(0.6; \$n)"
    check '(.sampling.stacks * 0.3) as $n | hot("beta") | caller("left").share.value | is_share(2 / 3; $n)'
}

need_x86_64() {
    [[ $(uname -m) == x86_64 ]] || skip "FLOPs are found without a PMU on x86-64 only"
}

# counted EXPRESSION FLOPS: by the run's episodes in the counted copy.
counted() {
    firn export run --format csv -o tables
    check "$1 | is_steady_amount($2; $(tail -n +2 tables/episodes.csv | wc -l))"
}

@test "perf gives an ordinary user the seconds, functions, lines and callers" {
    need_perf
    build app split.c
    local runner=as_user
    [[ $(as_user firn doctor --json | jq -r .sampler) == perf ]] || runner="env"
    $runner firn run --strict --sampler perf -o run -- ./app
    analyse run
    check_split 1
}

@test "so does the timer, for two threads of a user to whom perf events are refused" {
    build app split.c -DTHREADS
    build refuse_perf refuse_perf.c
    as_user ./refuse_perf firn run -o run --frequency 1000 -- ./app # or under load `host` has too few to rank
    analyse run
    check '.sampling.method == "timer" and degraded("perf-unavailable")'
    check_split 2
}

@test "a loop in step with the sampling period keeps its shares" {
    need_perf
    build app shapes.c
    truth=$(profile perf -- ./app in-step 0.001 1)
    check "[hot(\"early_phase\", \"late_phase\").samples] | add as \$n | .[0] / \$n | is_share($truth; \$n)"
}

@test "so it does under the timer, and frequent system calls do not draw its samples" {
    need_ptrace
    build app misleading.c
    # On a busy CPU the scheduler may choose the moments, and then the run must say so.
    local unless_late='(hottest.share.reason // "" | contains("tick")) or'
    truth=$(profile timer -- ./app paced 0.001 1)
    check "$unless_late (.sampling.samples as \$n | hot(\"plan\").share.value | is_share(1 - $truth; \$n))"
    truth=$(profile timer -- ./app frequent-calls 2) # on a busy CPU, `compute` would be under the floor in less
    check "$unless_late (.sampling.samples as \$n | hot(\"compute\").share.value | is_share($truth; \$n / 4))"
}

@test "sampling thins out, and the late half of a run keeps its time and its callers" {
    build app misleading.c
    printf '[sampling]\nthin_after = 0.3\n' >firn.toml
    for sampler in $(samplers); do
        profile "$sampler" -- ./app halves 1.6
        check '.sampling | .samples * .period_seconds < 0.6 * .seconds and (.seconds | is_amount(1.6; 70))'
        check 'hot("leaf") | caller("late").share.value | is_share(0.5; 70)'
    done
    profile auto --frequency 200 -- ./app halves 1
    check '.sampling | .samples * .period_seconds > 0.6 * .seconds'
}

@test "two libraries that take turns at one address each get their own samples" {
    build app shapes.c
    build a.so burn.c -shared -fPIC -DNAME=in_a
    build b.so burn.c -shared -fPIC -DNAME=in_b
    for sampler in $(samplers); do
        profile "$sampler" --frequency 1000 -- ./app plugins 10 0.021
        check 'hot("in_a").module == "a.so" and hot("in_b").module == "b.so"'
        check '.sampling.samples as $n | hot("in_a").share.value | is_share(1 / 3; $n)'
    done
}

@test "two ranks have their seconds in a function, and their shares of it" {
    CC=mpicc.mpich build app mpi_fates.c
    profile auto -- mpirun.mpich -n 2 ./app
    check 'hot("work") | .samples as $n | (.seconds.value | is_amount(0.8; $n)) and (.imbalance.value / 2 | is_share(0.75; $n))'
}

# The guards refuse a steady loop now and then, by chance. So one rate of three is enough, but none may be wrong.
@test "registers give streaming loops their FLOP/s" {
    need_x86_64
    need_perf
    build app kernels.c -lm
    build pmu.so stand_in_pmu.c -shared -fPIC
    for kernel in dot polynomial triad; do
        rate=$(LD_PRELOAD=$WORK/pmu.so STAND_IN_EVENTS=$NO_FLOP_EVENTS profile perf -- ./app $kernel)
        ask "hot(\"$kernel\").achieved | select(.value) | (.reason | capture(\"(?<n>[0-9]+) pairs\").n | tonumber) as \$n |
            .value | is_steady_amount($rate; \$n)" >>rated
    done
    grep -q true rated
}

# A loop of one block needs no counter. Those of nested loops slow the copy, which `make accuracy` measures.
@test "windows count a loop's FLOPs, for a user whom asking for perf events would kill" {
    need_x86_64
    build refuse_perf refuse_perf.c
    build app kernels.c -O3 -march=native -lm
    flops=$(as_user ./refuse_perf --kill firn run --count-flops -o run -- ./app polynomial 0.8 2>summary)
    analyse run
    counted 'hot("polynomial").flops.value, counter("flops").total.value' "$flops"
    check 'hot("polynomial").counted.method == "windows" and [.degradations[].name] == ["perf-unavailable"]'
    grep -q '~.*FLOP/s (-[0-9]*% to +[0-9]*%)' <(summary_text)
}

@test "whole calls count a loop of short calls" {
    need_x86_64
    need_perf
    [[ -e /sys/bus/event_source/devices/breakpoint ]] || skip "this kernel has no breakpoints"
    build_kernels gcc -O2 >/dev/null
    flops=$(profile perf --count-flops -- ./hard_kernels_c short_calls 2)
    check 'hot("leaf").counted.method == "anchored"'
    counted 'hot("leaf").flops.value' "$flops"
}

@test "the counts of threads and of a forked child add up" {
    need_x86_64
    build app copied.c
    profile auto --count-flops -- ./app threads
    counted 'hot("work").flops.value' 3600e6
    check 'undegraded and (hot("work") | .threads == 4 and caller("work_in_thread"))'
    check 'all(.hotspots[]; .name != "[generated code]" and .name != "[unknown]")'
}

@test "hardware events are shared out among functions as they happened" {
    need_perf
    machine GenuineIntel:6:0x6a 2 1 2
    build pmu.so stand_in_pmu.c -shared -fPIC
    build app faults.c
    STAND_IN_EVENTS="0x01c7=faults" LD_PRELOAD=$WORK/pmu.so FIRN_SYSROOT=$WORK/root profile perf -- ./app
    firn export run --format csv -o tables
    check "hot(\"most\").flops.value / .run.flops.value | is_share(0.8; $(awk -F, '{ sum += $3 } END { print sum }' tables/work_samples.csv))"
}
