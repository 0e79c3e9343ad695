#!/usr/bin/env bats
# MPI 4, other tools that wrap MPI, and adapters that cannot be built.
# shellcheck disable=SC2016

load helpers
load mpi_sums

@test "large counts, persistent collectives, partitions and sessions are counted exactly" {
    CC=mpicc.mpich build app mpi4_calls.c
    for part in large persistent partitioned sessions; do
        check_part $part mpirun.mpich
    done
    check '.provenance.mpi | test("^MPICH Version: [0-9]")'
    profile auto -- mpirun.mpich -n 2 ./app sessions large
    check 'undegraded and call("MPI_Ssend").bytes == 88 and call("MPI_Send").bytes == 72 and .ranks[0].useful_seconds.value > 0.79'
}

@test "a trace has the collectives that MPI_Start begins, and both halves of MPI_Isendrecv" {
    CC=mpicc.mpich build app mpi4_calls.c
    profile auto --trace -- mpirun.mpich -n 2 ./app persistent partitioned large
    check 'degraded("trace-incomplete") | not'
    firn export run --format csv -o tables
    is "$(cut -d, -f1 tables/collectives.csv | tail -n +2 | head -6 | xargs)" "AllReduce Broadcast AllReduce Broadcast AllReduce Broadcast"
    is "$(awk -F, 'NR > 1 && $4 == 48 && $10 == $9 + 1 && $12 == $11 + 1' tables/transfers.csv | wc -l)" 2
    firn simulate run --json >report.json
    check '.replay.predicted_seconds.value > 0'
}

@test "a program that asks whether its MPI has a newer function gets the library's answer" {
    for mpi in openmpi mpich; do
        CC=mpicc.$mpi build app mpi_probing.c
        CC=mpicc.$mpi build plugin.so mpi_probing.c -shared -fPIC -Dmain=start
        "mpirun.$mpi" -n 1 ./app >bare
        profile auto -- "mpirun.$mpi" -n 1 ./app >seen
        diff bare seen
        check 'call("MPI_Bcast").bytes == 4'
        profile auto -- "mpirun.$mpi" -n 1 /usr/bin/python3 -c 'import ctypes; ctypes.CDLL("./plugin.so", ctypes.RTLD_GLOBAL).start()' >seen
        diff bare seen
    done
}

@test "beside another PMPI tool, preloaded, linked or built in, both see every call" {
    CC=mpicc.mpich build libtool.so pmpi_tool.c -shared -fPIC
    CC=mpicc.mpich build libnamed.so pmpi_tool.c -shared -fPIC -DBY_NAME
    CC=mpicc.mpich build app mpi_calls.c
    CC=mpicc.mpich build linked mpi_calls.c -L. -ltool -Wl,-rpath,"$PWD"
    CC=mpicc.mpich build built-in mpi_calls.c "$PROGRAMS/pmpi_tool.c" -Wl,-z,now
    both_see() {
        profile auto -- mpirun.mpich -n 3 "$@" >seen
        is "$(grep -c 'the tool saw 10' seen)" 3
        check_known_calls
    }
    LD_PRELOAD=$PWD/libtool.so both_see ./app
    LD_PRELOAD=$PWD/libnamed.so both_see ./app
    both_see ./linked
    both_see ./built-in
    both_see sh -c 'LD_PRELOAD=$PWD/libtool.so:$LD_PRELOAD exec ./app'
}

@test "where calls go past the layer, no figure that rests on them is called measured" {
    CC=mpicc.mpich build app mpi_calls.c "$PROGRAMS/pmpi_tool.c" -DBY_NAME
    profile auto -- mpirun.mpich -n 3 ./app
    check 'any(.degradations[]; .name == "mpi-partial" and (.reason | contains("wraps MPI_Init_thread")))'
    check '.balance.imbalance, .balance.parallel_efficiency, (.ranks[] | .mpi_seconds, .useful_seconds, .sent_bytes), .mpi.calls[].seconds | .quality == "estimated"'
}

@test "an adapter that cannot be built shows the compiler's message, for a script too" {
    CC=mpicc.mpich build app mpi_calls.c
    rm bin/mpi-adapter-libmpich*
    printf '#!/bin/sh\nexec gcc "$@"\n' >site-mpicc
    chmod +x site-mpicc
    printf '[tools]\nmpicc = "%s"\n' "$PWD/site-mpicc" >>settings/firn.toml
    for command in ./app "env ./app"; do
        # shellcheck disable=SC2086
        profile auto -- mpirun.mpich -n 3 $command
        check 'any(.degradations[]; .name == "mpi-partial" and (.reason | contains("mpi.h: No such file")))'
        check '.provenance.mpi | startswith("MPICH")'
    done
}

@test "a trace beyond its limit keeps its beginning" {
    CC=mpicc.mpich build app mpi_calls.c
    profile auto --trace -- mpirun.mpich -n 3 ./app
    local calls
    calls=$(ask .trace.calls)
    truncate -s 1100M run/collect/1.trace
    rm -r run/pivot
    analyse run
    check ".trace.calls == $calls"
    check 'any(.degradations[]; .name == "trace-incomplete" and (.reason | startswith("rank 1 left a trace beyond")))'
}
