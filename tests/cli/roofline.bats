#!/usr/bin/env bats
# What a loop gets without a PMU. Its FLOP/s are tested in truth.bats and recordings.bats.
# shellcheck disable=SC2016

load helpers

@test "loop facts tell vector width, precision, and divides and square roots" {
    [[ $(uname -m) == x86_64 ]] || skip "loops are decoded on x86-64 only"
    build app kernels.c -O3 -fno-math-errno -lm
    profile auto -- ./app roots 0.3
    check 'hot("roots").loop | .vector_bits == 128 and .vector_share == 1 and .flops_dp == 4 and .bytes == 48
           and .divides == 1 and .square_roots == 1 and .blocks == 1'
    profile auto -- ./app single_axpy 0.3
    check 'hot("single_axpy") | .loop.flops_sp == 8 and .loop.flops_dp == 0 and .roofline.precision == "single precision"'
}

@test "where perf events are refused, the report has ceilings, loop facts and what to do" {
    [[ $(uname -m) == x86_64 ]] || skip "loops are decoded on x86-64 only"
    build app kernels.c -lm
    build refuse_perf refuse_perf.c
    rm settings/firn.toml
    as_user ./refuse_perf firn run -o run -- ./app triad 0.8
    analyse run
    check '.ceilings.dram_bandwidth.kernel and .ceilings.flops_dp.kernel'
    check 'hot("triad") | .loop.flops_dp > 0 and (.intensity.value | near(1 / 12; 1e-6)) and .attainable.value > 0'
    check 'hot("triad") | .achieved.value == null and (.achieved.reason | contains("perf events"))'
    check 'any(.gaps[]; contains("--count-flops"))'
    check '.degradations[0] | .name == "perf-unavailable" and (.reason | contains("no FLOP/s without --count-flops")) and (.remedy | test("perf_event_paranoid|CAP_PERFMON"))'
}

@test "sampling.registers = false keeps register values out of the run" {
    [[ $(uname -m) == x86_64 ]] || skip "register samples are read on x86-64 only"
    need_perf
    build app kernels.c -lm
    build pmu.so stand_in_pmu.c -shared -fPIC
    printf '[sampling]\nregisters = false\n' >firn.toml
    LD_PRELOAD=$WORK/pmu.so STAND_IN_EVENTS=$NO_FLOP_EVENTS profile auto -- ./app triad 0.5
    check 'hot("triad").achieved.reason | contains("no pairs")'
    (($(stat -c %s run/collect/0.journal) < 10000))
}
