# --count-flops: how right it is, what it costs, and whether programs notice it.
# shellcheck disable=SC2154 # bench/run sets root, firn and lammps

counted_kernels() {
    local sampler slack compiler flags kernel truth
    for sampler in perf timer; do
        slack=$([[ $sampler == perf ]] && echo 0.1 || echo 0.15)
        for compiler in gcc clang gfortran; do
            for flags in -O2 "-O3 -march=native"; do
                # shellcheck disable=SC2086
                while read -ra kernel; do
                    truth=$(with_firn --count-flops --sampler $sampler -- "${kernel[@]}" 1.2)
                    echo "$("$firn" report --json run | count_verdict "$truth" "$slack") $sampler $compiler $flags ${kernel[1]}"
                done < <(build_kernels $compiler $flags)
            done
        done >judged
        verdict "share of kernels within $slack, $sampler" "of $(wc -l <judged); median error $(awk '$1 == "right" { print $2 }' judged | median)%" \
            "$(calc "$(grep -c ^right judged) / $(wc -l <judged)")" "$([[ $sampler == perf ]] && echo 0.95 || echo 0.9)" least
        verdict "  outside their range" "" "$(grep -c ^wrong judged)" 0
        grep -v ^right judged | sed 's/^/    /' || true
    done
}

# slowdown WHAT COMMAND...: the median of paired runs, end to end.
slowdown() {
    for _ in {1..15}; do
        timed uncounted with_firn -- "${@:2}"
        timed counted with_firn --count-flops -- "${@:2}"
    done
    verdict "--count-flops over plain, $1" "$(median <counted) s, $(median <uncounted) s" "$(paste counted uncounted | awk '{ print $1 / $2 }' | median)" 1.05
    rm uncounted counted
}

counting_cost() {
    echo Total=24 >hpccmemf.txt
    slowdown LAMMPS "${lammps[@]}" 1000
    slowdown "LAMMPS on 2 ranks" mpirun.openmpi -n 2 "${lammps[@]}" 2000
    slowdown HPCC hpcc
    gcc -O2 -g -pthread "$root/tests/programs/copied.c" -o copied
    slowdown "split stores" ./copied split-stores
}

# alike WHAT COMMAND...: the command takes a prefix for its program; 20 runs with the flag give what a bare one does.
alike() {
    local differing=0 samplers=(perf timer) i
    "${@:2}" env >expected 2>&1
    for i in {1..20}; do
        rm -rf run
        "${@:2}" "$firn" run -q -o run --count-flops --sampler "${samplers[i % 2]}" -- 2>&1 | cmp -s expected - || differing=$((differing + 1))
    done
    verdict "runs that differ, $1" "of 20" $differing 0
}

unnoticed() {
    local line
    echo Total=4 >hpccmemf.txt
    alike LAMMPS lammps_results
    alike HPCC hpcc_results
    while read -r line; do
        alike "${line#./}" output_of "$line" </dev/null
    done < <(build_hard_cases)
}
