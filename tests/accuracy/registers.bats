#!/usr/bin/env bats
# FLOP/s from register samples: right, or refused.

load all

# watch_kernel KERNEL
watch_kernel() {
    [[ $(uname -m) == x86_64 ]] || skip "register samples are read on x86-64 only"
    need_perf
    [[ -e pmu.so ]] || CC=gcc build pmu.so stand_in_pmu.c -shared -fPIC
    LD_PRELOAD=$WORK/pmu.so STAND_IN_EVENTS=$NO_FLOP_EVENTS profile perf -- ./app "$1" >truth 2>/dev/null
}

@test "a DRAM-sized triad and a 2D stencil are placed on the roofline" {
    rm settings/firn.toml
    for flags in -O2 "-O3 -march=native"; do
        # shellcheck disable=SC2086
        build app kernels.c $flags -lm
        for kernel in stencil triad; do
            watch_kernel $kernel
            observe roofline "placed, gcc $flags, $kernel" $kernel
        done
    done
    figure "single over double peak" '.core_ceilings | .flops_sp.value / .flops_dp.value' 2 0.7
}

# right_or_refused LEAST_RATED SED_SCRIPT FLAG...: the kernels that the script prints, from the compiler in CC.
right_or_refused() {
    local kernel
    build app kernels.c "${@:3}" -lm
    for kernel in $(./app | sed -n "$2"); do
        watch_kernel "$kernel"
        observe registers "$BATS_TEST_DESCRIPTION, $kernel"
    done
    (($(grep -c 'met$' figures) >= $1))
}

@test "gcc -O2" { right_or_refused 2 "1,2p;4~2p" -O2; }
@test "gcc -O3 -march=native" { right_or_refused 5 p -O3 -march=native; }
@test "clang -O3 -march=native" { CC=clang right_or_refused 2 "1,3p;5~2p" -O3 -march=native; }
