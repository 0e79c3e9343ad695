#!/usr/bin/env bats
# Programs with a known split of their time get that split, from each compiler and sampler.

load all

# split_of SOURCE [FLAG...]: with each sampler, and as an ordinary user to whom perf events are refused.
split_of() {
    local sampler place lines=()
    for place in alpha-first alpha-second beta-only host-only; do
        lines+=("$(line_of "$1" $place)")
    done
    build app "$@"
    for sampler in $(samplers); do
        profile "$sampler" -- ./app
        check ".sampling.method == \"$sampler\" and .degradations == []"
        observe split "$BATS_TEST_DESCRIPTION, $sampler" "${lines[@]}"
    done
    CC=gcc build refuse_perf refuse_perf.c
    as_user ./refuse_perf firn run -q -o confined -- ./app
    analyse confined
    CASE="$BATS_TEST_DESCRIPTION, confined" judge_split "${lines[@]}"
}

@test "C, gcc" { split_of split.c; }
@test "C, gcc, threads" { split_of split.c -DTHREADS; }
@test "C, gcc, OpenMP" { split_of split.c -fopenmp; }
@test "C, clang, threads" { CC=clang split_of split.c -DTHREADS; }
@test "C, clang, OpenMP" { CC=clang split_of split.c -fopenmp; }
@test "C++, gcc, threads" { CC=g++ split_of split.cpp; }
@test "C++, gcc, OpenMP" { CC=g++ split_of split.cpp -fopenmp; }
@test "C++, clang, threads" { CC=clang++ split_of split.cpp; }
@test "C++, clang, OpenMP" { CC=clang++ split_of split.cpp -fopenmp; }
@test "Fortran" { CC=gfortran split_of split.f90 -fno-inline -fno-optimize-sibling-calls; }
@test "Fortran, OpenMP" { CC=gfortran split_of split.f90 -fopenmp -fno-inline -fno-optimize-sibling-calls; }

@test "an ordinary user with perf events" {
    [[ $(as_user firn doctor --json | jq -r .sampler) == perf ]] || skip "ordinary users have no perf events here"
    build app split.c -DTHREADS
    as_user firn run -q --strict -o run -- ./app
    analyse run
    # shellcheck disable=SC2046
    judge_split $(line_of split.c '\*/$' | tail -4)
}

@test "an uneven OpenMP loop" {
    for compiler in gcc clang; do
        CC=$compiler build app regions.c -fopenmp
        profile auto -- ./app
        observe regions "uneven loop, $compiler" passive
    done
    (($(nproc) > 1)) || skip "one CPU: the runtime does not spin"
    build app regions.c -fopenmp
    OMP_WAIT_POLICY=active profile auto -- ./app
    observe regions "uneven loop, spinning" active
}

@test "LAMMPS beside perf" {
    need_perf
    perf record -o probe.data true 2>/dev/null || skip "perf does not work here"
    sed 's/^run.*/run 1800/' /usr/share/lammps/examples/melt/in.melt >in.melt
    # Both watch the same execution, so that the machine's noise is the same for both.
    perf record -q -e task-clock -F 4000 --no-bpf-event -B -N -o perf.data -- \
        firn run -q -o run -- lmp -in in.melt -log none -screen none
    analyse run
    # The job includes the daemon that Open MPI starts for it.
    perf report -i perf.data --stdio --comm lmp,orted --percentage relative --sort comm,sym 2>/dev/null |
        awk '$2 == "lmp" && $3 == "[.]" && $4 !~ /^0x/ && ++n <= 3 { print $1 / 100, $4 }' >top
    (($(wc -l <top) == 3))
    check ".hotspots[0].name == \"$(awk 'NR == 1 { print $2 }' top)\""
    while read -r share name; do
        figure "share of ${name#*::}" "[.hotspots[] | select(.name == \"$name\").share.value] | add // 0" "$share" 0.03
    done <top
    figure "share of its caller" '.hotspots[0] | caller("Verlet::run").share.value' 1 0.05
}
