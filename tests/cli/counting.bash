# shellcheck shell=bash
# What the tests and the benchmarks of --count-flops share. They work in the current directory.

# build_kernels COMPILER FLAG...: prints each kernel's command line.
build_kernels() {
    local program sources=(kernels.c hard_kernels.c)
    [[ $1 != gfortran ]] || sources=(kernels.f90)
    ln -sfn "$ROOT"/build/servers/usr/lib/*/openblas-serial openblas
    for program in "${sources[@]}"; do
        "$@" -g "${PROGRAMS:-$ROOT/tests/programs}/$program" -o "${program/./_}" -lm openblas/libblas.so.3 -Wl,--disable-new-dtags,-rpath,"$PWD/openblas" || return
        "./${program/./_}" | sed "s|^|./${program/./_} |"
    done
}

# count_verdict TRUTH SLACK, with a report on standard input: right, in-range, none or wrong; the error in %;
# the method; and the range in %.
count_verdict() {
    jq -nr --argjson truth "$1" --argjson slack "$2" 'def off: (. // 0) / $truth * 10000 - 10000 | round / 100; input |
        [.hotspots[] | select(.counted)] as $all | ([$all[].flops.value // 0] | add // 0) as $said |
        ([$all[].counted.flops_low] | add) as $low | ([$all[].counted.flops_high] | add) as $high |
        if $all == [] or any(.hotspots[]; .name == "leaf" and (.flops.reason // "" | test("slower|differ too|too few"))) then "none"
        elif ($said / $truth - 1 | fabs) <= $slack then "right"
        elif $low <= $truth and $truth <= $high then "in-range"
        else "wrong" end + " \($said | off) \($all[0].counted.method) \($low | off) to \($high | off)"'
}

# What LAMMPS, HPCC and the programs of the hard cases compute, without their times.
lammps_results() { "$@" lmp -in /usr/share/lammps/examples/melt/in.melt -log none | sed -n '/^ *Step/,/^Loop/p' | sed '$d' | grep .; }
# shellcheck disable=SC2086
output_of() { "${@:2}" $1 && echo "status 0" || echo "status $?"; }
# Not DGEMM's residual: its input is seeded by the time.
hpcc_results() {
    rm -f hpccoutf.txt
    "$@" hpcc
    grep -E '^(Success|HPL_[A-Za-z]*norm[1I]|PTRANS_residual|MPIFFT_maxErr|MPIRandomAccess.*_Errors)=|Solution Validates' hpccoutf.txt
}

# Prints a command line for each.
build_hard_cases() {
    local programs=$ROOT/tests/programs
    gcc -O2 -g -pthread "$programs/habits.c" -o habits
    gcc -O2 -g -pthread -fexceptions "$programs/copied.c" -o copied
    gcc -O2 -g -shared -fPIC -DSTEP=3 "$programs/copied.c" -o first.so
    gcc -O2 -g -shared -fPIC -DSTEP=5 "$programs/copied.c" -o second.so
    g++ -O2 -g -pthread "$programs/locks.cpp" -o locks
    gcc -O2 -g -shared -fPIC "$programs/burn.c" -o plugin.so
    printf './habits %s\n' sleep sigprof sigurg alternate-stack coroutine close-all show-signals "fork-huge /bin/true"
    printf './copied %s\n' handlers faults patch generated unsealed "libraries ./first.so ./second.so" threads cancel roots
    echo ./locks
}

need_copy() {
    [[ $(uname -m) == x86_64 ]] || skip "the counted copy is made on x86-64 only"
    echo 'count_flops = true' >>settings/firn.toml
}
