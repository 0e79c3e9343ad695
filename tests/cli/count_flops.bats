#!/usr/bin/env bats
# --count-flops: which code gets which figures, and an application that cannot tell.
# shellcheck disable=SC2016

load helpers
load counting

# counted KERNEL COMPILER FLAG...: leaves its report.
counted() {
    local kernel
    read -ra kernel < <(build_kernels "${@:2}" | grep " $1$")
    profile auto -- "${kernel[@]}" 0.6
    check 'hottest.counted | .episodes > 0 and .flops_low > 0'
}

@test "code that registers cannot follow is counted: gcc, clang, gfortran and a library's assembly" {
    need_copy
    counted sparse_product gcc -O2
    check 'hottest | .flops.quality == "estimated" and (.flops.reason | contains("counted copy")) and (.intensity.value | near(0.09; 0.01))'
    check 'hottest | .counted as $range | .achieved.value | between($range.achieved_low; $range.achieved_high)'
    profile auto -- ./hard_kernels_c dgemm 0.6
    check 'hottest | (.name | startswith("dgemm_kernel")) and .counted.flops_low > 0'
    counted single_axpy clang -O3 -march=native
    check 'hottest | (.intensity.value | near(0.25; 0.001)) and .roofline.precision == "single precision"'
    counted stencil gfortran -O3 -march=native
}

@test "on Intel's cores, a thread gives up its anchor when the breakpoint would slow its stores" {
    need_copy
    need_perf
    grep -q GenuineIntel /proc/cpuinfo || skip "this CPU is not Intel's"
    build copied copied.c
    profile perf -- ./copied split-stores
    check 'hot("work").counted.method == "windows"'
}

@test "only active lanes count, and x87 gives no figure" {
    need_copy
    build copied copied.c
    profile auto -- ./copied x87
    check 'hottest.flops | .value == null and (.reason | contains("not counted"))'
    check '[.counters[] | select(.event == "flops")] == [] and .run.flops.value == null'
    grep -q avx2 /proc/cpuinfo || skip "this CPU has no masked moves"
    CC=clang build app kernels.c -O3 -march=native -lm
    profile auto -- ./app cut_off 0.7
    # One element in four has 2 FLOPs. With every lane it would be 2 in 24 bytes.
    check 'hot("cut_off") | .counted.masked_share == 0 and (.intensity.value | near(0.5 / 24; 0.002))'
}

@test "sealed code that was generated is counted, the job has a total, and firn is not in its profile" {
    need_copy
    build copied copied.c
    profile auto -- ./copied generated
    check 'hottest | .name == "[generated code]" and .counted.episodes >= 5 and .counted.flops_low > 0'
    check '.run.flops.value / hottest.counted.flops_high | between(0.2; 1)'
    check 'all(.libraries[].name, .call_tree[].module // ""; test("firn|Zydis") | not)'
}

@test "under the timer too, samples in the copy keep their lines and callers" {
    need_copy
    build app kernels.c -lm
    profile timer --strict -- ./app matrix_product 0.6
    check 'hot("matrix_product") | .counted.episodes > 0 and .resolution == "line" and .callers[0].name == "main"'
    # Only a sample in firn's signal handler, which has a stack of its own, may lack the callers.
    check '.call_tree as $tree | [$tree | to_entries[] | select(.value.name == "matrix_product" and $tree[.value.parent].name != "main") |
        .key as $index | .value.seconds - ([$tree[] | select(.parent == $index).seconds] | add // 0)] | add // 0 | near(0; 1e-6)'
    check 'all(.call_tree[]; .name != "[generated code]" and .name != "[unknown]")'
}

@test "LAMMPS's pair function is counted on two ranks, and LAMMPS computes what it does without firn" {
    need_copy
    lammps_results mpirun.openmpi -n 2 >bare
    lammps_results firn run -q -o run -- mpirun.openmpi -n 2 | diff bare -
    analyse run
    check 'hot("PairLJCut::compute") | .threads == 2 and .counted.flops_high > 0'
}

@test "the programs of the hard cases cannot tell" {
    need_copy
    build_hard_cases | grep -v -e fork-huge -e close-all -e sigprof >lines
    local line samplers=(auto timer) turn=0
    while read -r line; do
        output_of "$line" timeout 60 >expected 2>&1 </dev/null
        grep -qx 'status 0' expected
        output_of "$line" timeout 60 firn run -q --sampler "${samplers[turn % 2]}" -- 2>&1 </dev/null | diff expected -
        turn=$((turn + 1))
    done <lines
    ((turn > 10))
    contains "$(firn run -q -- ./copied handlers)" " 0 strangers"
    analyse
    check 'hot("work").counted.episodes > 5'
}

@test "where nothing can be counted, a degradation says why, and the application runs" {
    need_copy
    build copied copied.c
    build static kernels.c -static -lm
    profile auto -- ./static triad 0.1
    check '.degradations[] | select(.name == "flops-uncounted").reason | contains("statically")'
    profile auto -- env ./static triad 0.6
    check '.degradations[] | select(.name == "flops-uncounted").reason | contains("static")'
    profile auto -- ./copied raw-handler
    check '.degradations[] | select(.name == "flops-uncounted").reason | contains("signal handler")'
    # The kernel's answer stands in for a shadow stack.
    build shadow.so shadow_stack.c -shared -fPIC
    profile auto -- env LD_PRELOAD="$WORK/shadow.so:$WORK/bin/libfirn-count.so" ./copied x87
    check '.degradations[] | select(.name == "flops-uncounted").reason | contains("shadow stack")'
    setarch i686 firn run -q -o other -- true
    analyse other
    check '.degradations[] | select(.name == "flops-uncounted").reason | contains("x86-64 only")'
}
