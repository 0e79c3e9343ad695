#!/usr/bin/env bats
# The FLOPs of --count-flops. `make bench` has every kernel from every compiler.
# shellcheck disable=SC2016

load all

# count SAMPLER SECONDS PERCENT ALLOWED KERNEL COMPILER FLAG...
count() {
    local program
    read -r program _ < <(build_kernels "${@:6}" | grep " $5$")
    cp "$program" app
    profile "$1" -q -- ./app "$5" "$2" >truth
    local CASE="counted, ${*:6}, $5, $1"
    if [[ $5 == dgemm ]]; then judge_counted "$3" "$4"; else observe counted "$CASE" "$3" "$4"; fi
}

# counts KERNELS COMPILER FLAG...: within 10%, but for one at most, whose range then holds the truth.
counts() {
    local kernel
    for kernel in $1; do
        count auto 1.5 10 'right|in-range' "$kernel" "${@:2}"
    done
    (($(grep -c 'met$' figures) >= 2 && $(grep -c 'in-range$' figures) <= 1))
}

@test "kernels from gcc" {
    need_copy
    counts "matrix_product inlined_tiles dgemm n_body sparse_product" gcc -O2
}

@test "kernels from clang" {
    need_copy
    counts "single_axpy two_loops n_body" clang -O3 -march=native
}

@test "kernels from gfortran" {
    need_copy
    counts "stencil sparse_product" gfortran -O3 -march=native
}

@test "kernels under the timer" {
    need_copy
    count timer 0.7 15 right-windows stencil gcc -O3 -march=native
    count timer 0.7 15 right-windows matrix_product gcc -O3 -march=native
    count timer 0.7 15 'right|in-range|none' short_calls gcc -O2
}

@test "short calls, with an anchor" {
    need_copy
    need_perf
    [[ -e /sys/bus/event_source/devices/breakpoint ]] || skip "this kernel has no breakpoints"
    count perf 1.5 10 right-anchored short_calls gcc -O2
    count perf 0.7 10 'right|in-range|none' shared_leaf gcc -O2
}

@test "masked lanes" {
    need_copy
    grep -q avx2 /proc/cpuinfo || skip "this CPU has no masked moves"
    count auto 1.2 10 right cut_off clang -O3 -march=native
}

@test "stores across cache lines" {
    need_copy
    need_perf
    grep -q GenuineIntel /proc/cpuinfo || skip "this CPU is not Intel's"
    build app copied.c
    profile perf -- ./app split-stores
    echo 700e6 >truth
    judge_counted 0 in-range-windows
}

@test "counted threads" {
    need_copy
    build app copied.c
    for sampler in $(samplers); do
        profile "$sampler" --strict -- ./app threads
        figure "FLOPs with a child, $sampler" 'hot("work").flops.value' 3600e6 10%
        figure "share of the function, $sampler" 'hot("work").share.value' 1 0.1
        figure "share of a caller, $sampler" 'hot("work") | caller("work_in_thread").share.value' 0.33 0.15
    done
    build app copied.c -fopenmp
    OMP_NUM_THREADS=3 profile auto -- ./app team
    figure "FLOPs of an OpenMP team" 'hot("work").flops.value' 3000e6 10%
}

# The run's FLOP/s while HPL solved, and what HPL has printed. HPL is hpcc's last part.
hpl_rates() {
    firn export run --format csv -o tables
    /usr/bin/python3 -c 'import csv
said = dict(line.split("=", 1) for line in open("hpccoutf.txt") if line.startswith("HPL_") and "=" in line)
seconds = float(said["HPL_time"])
series = next(row["id"] for row in csv.DictReader(open("tables/series.csv")) if row["name"] == "flops")
points = [(int(row["time_ns"]) / 1e9, float(row["value"])) for row in csv.DictReader(open("tables/points.csv")) if row["series"] == series]
late = [point for point in points if point[0] > points[-1][0] - 1.3 * seconds]
ends = [min(late, key=lambda point: abs(point[0] - time - seconds)) for time, _ in late]
print([max(end[1] - start[1] for start, end in zip(late, ends)) / seconds, float(said["HPL_Tflops"]) * 1e12])'
}

@test "HPL" {
    need_copy
    # HPL must last seconds: in half a second fall too few windows for 10%.
    echo Total=72 >hpccmemf.txt
    profile auto --interval 0.02 -- hpcc
    grep -q '^Success=1' hpccoutf.txt
    hpl_rates >report.json
    figure FLOP/s '.[0]' '.[1]' 10%
}

@test "LAMMPS on one rank and on two" {
    need_copy
    rm settings/firn.toml
    sed 's/^run.*/run 500/' /usr/share/lammps/examples/melt/in.melt >in.melt
    for launcher in env "mpirun.openmpi -n 2"; do
        # shellcheck disable=SC2086
        profile auto --count-flops -- $launcher lmp -in in.melt -log none -screen none
        check 'hot("PairLJCut::compute") | .achieved.value > 0 and .attainable.value > 0 and .regime != null'
        ask 'hot("PairLJCut::compute").counted' >>ranges
    done
    jq -s . ranges >report.json
    figure "FLOPs between their ranges" '[0, (map(.flops_low) | max) - (map(.flops_high) | min)] | max' 0 0
}
