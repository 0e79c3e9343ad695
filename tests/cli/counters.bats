#!/usr/bin/env bats
# FLOPs and DRAM bytes from hardware events, with software events standing in for them.

load helpers

# with_pmu CPU EVENTS -- COMMAND...: see stand_in_pmu.c.
with_pmu() {
    need_perf
    machine "$1" 2 1 2
    [[ -e pmu.so ]] || build pmu.so stand_in_pmu.c -shared -fPIC
    STAND_IN_EVENTS=$2 LD_PRELOAD=$WORK/pmu.so FIRN_SYSROOT=$WORK/root profile perf "${@:3}"
}

ICE_LAKE=GenuineIntel:6:0x6a

@test "events are weighted, and tell the precision" {
    build app faults.c
    with_pmu $ICE_LAKE "0x10c7=faults 0x02c7=faults" -- ./app
    check '.run.flops | .quality == "measured" and (.value | counts_faults(4 + 1))'
    check '.degradations == [] and hot("most").roofline.precision == "double precision"'
    with_pmu $ICE_LAKE "0x80c7=clock" -- ./app
    check 'hot("most") | .achieved.quality == "measured" and .roofline.precision == "single precision"'
    with_pmu $ICE_LAKE "0x80c7=faults" -- ./app
    check '.run.flops.value | counts_faults(16)'
}

@test "DRAM events give an intensity per DRAM byte, as an estimate, and a regime" {
    build app burn.c
    printf '#!/bin/sh\necho "dram_bandwidth 1 1 8e11 8e11 1 avx2 triad"\n' >bin/firn-calibrate
    rm settings/firn.toml
    with_pmu $ICE_LAKE "0x01c7=clock 0x412e=clock" -- ./app 0.6
    check 'hot("work") | .intensity_basis == "dram" and (.intensity.value * 64 | near(1; 0.05))' # both events count one clock
    check 'hot("work") | .intensity.quality == "estimated" and (.intensity.reason | contains("write-backs"))'
    check 'hot("work") | .regime == "memory-bound" and (.attainable.value / .intensity.value | is(8e11))'
}

@test "totals are perf stat's, within 1%" {
    need_perf
    perf stat -e page-faults true 2>/dev/null || skip "perf does not work here"
    build app faults.c
    with_pmu $ICE_LAKE "0x01c7=faults" -- sh -c './app; ./app'
    perf stat -x, -e page-faults:u -o stat sh -c './app; ./app'
    check ".run.flops.value / 1e5 / $(awk -F, '/page-faults/ { print $1 }' stat) | near(1; 0.01)"
}

@test "a real PMU's FLOPs are perf stat's, within 1%" {
    perf stat -x, -e instructions:u true 2>&1 | grep -q '^[1-9]' || skip "this machine has no PMU"
    local event=r01c7
    ! grep -q AuthenticAMD /proc/cpuinfo || event=r0f03
    build app kernels.c -lm
    perf stat -x, -e $event:u -o stat -- firn run -q -o run -- ./app triad
    analyse run
    [[ $(ask .machine.microarchitecture) != null && $(uname -m) == x86_64 ]] || skip "this test knows no FLOP event of this CPU"
    check ".run.flops.value / $(awk -F, "/$event/ { print \$1 }" stat) | near(1; 0.01)"
}

@test "a multiplexed count is scaled, and an estimate below the threshold" {
    build app faults.c
    for row in "0.9 measured" "0.5 estimated"; do
        STAND_IN_COVERAGE=${row% *} with_pmu $ICE_LAKE "0x01c7=faults" -- ./app
        check ".run.flops | .quality == \"${row#* }\" and (.value | counts_faults(1))"
    done
    check '.run.flops.reason | contains("50.0% of the time")'
    STAND_IN_COVERAGE=0 with_pmu $ICE_LAKE "0x01c7=clock" -- ./app
    check 'hot("most").achieved | .value == null and (.reason | contains("never got a counter"))'
}

@test "counts that do not split precisions, or are speculative, say so" {
    build app faults.c
    with_pmu AuthenticAMD:25:0x11 "0x0f03=faults" -- ./app
    check '.run.flops | .quality == "estimated" and (.reason | contains("precisions")) and (.value | counts_faults(1))'
    with_pmu 0x41:0xd40 "0x80c1=faults" -- ./app
    check '.run.flops | (.reason | contains("speculative")) and (.value | counts_faults(1))'
}

@test "a rejected event is dropped with its kin before the launch, and the application runs once" {
    build app burn.c
    with_pmu $ICE_LAKE "0x01c7=clock 0x412e=reject" -- sh -c 'echo ran >>count; ./app'
    contains "$(sed '/^$/q' summary)" LONGEST_LAT_CACHE.MISS
    check 'degraded("counters-dropped") and .run.dram_bytes.value == null and hot("work").achieved.value > 0'
    with_pmu $ICE_LAKE "0x01c7=clock 0x40c7=reject" -- ./app
    check 'degraded("counters-dropped") and .run.flops.value == null'
    [[ $(<count) == ran ]]
}
