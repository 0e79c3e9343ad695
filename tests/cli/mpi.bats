#!/usr/bin/env bats
# The MPI layer and the balance of ranks, on Open MPI and MPICH.
# shellcheck disable=SC2016

load helpers
load mpi_sums
export SETTING=$DENSE_SAMPLING

MPIS=(openmpi mpich)

@test "calls, bytes, sites and peers by world rank are exact in C" {
    for mpi in "${MPIS[@]}"; do
        CC=mpicc.$mpi build app mpi_calls.c
        for sampler in $(samplers); do
            profile "$sampler" -- "mpirun.$mpi" -n 3 ./app
            check_known_calls mpi_calls.c
        done
        profile auto -- "mpirun.$mpi" -n 3 ./app one-sided
        check 'call("MPI_Put") | .count == 3 and .bytes == 48'
    done
}

@test "so they are through each Fortran binding, with MPI_IN_PLACE intact" {
    for mpi in "${MPIS[@]}"; do
        for binding in HEADER MODULE F08; do
            CC=mpifort.$mpi build app mpi_calls.F90 -D$binding -ffree-line-length-none -fallow-argument-mismatch -w -O0
            profile auto -- "mpirun.$mpi" -n 3 ./app
            check_known_calls mpi_calls.F90
        done
    done
}

@test "threads that call MPI at once are counted exactly, and the balance is marked" {
    for mpi in "${MPIS[@]}"; do
        CC=mpicc.$mpi build app mpi_calls.c
        profile auto -- "mpirun.$mpi" -n 2 --bind-to none ./app threads
        check 'call("MPI_Sendrecv") | .count == 16000 and .bytes == 16000'
        check '[.mpi.matrix[].messages] == [8000, 8000]'
        check 'all(.ranks[]; .wall_seconds.value as $wall | .mpi_seconds.value | between(0; $wall))'
        check '.balance.imbalance | .quality == "estimated" and (.reason | contains("threads"))'
        contains "$(full_summary)" "as shares of all ranks' wall time"
    done
}

@test "the late rank is named on useful time, though the other spins, for an ordinary user too" {
    build refuse refuse_perf.c
    for mpi in "${MPIS[@]}"; do
        CC=mpicc.$mpi build app mpi_fates.c
        for runner in "" "as_user" "as_user ./refuse"; do
            rm -rf run
            $runner firn run -o run -- "mpirun.$mpi" -n 2 ./app 2>summary
            analyse run
            check '.run.name == "app" and .balance.busiest_rank == 1 and own_findings[0].kind == "imbalance"'
            check 'own_findings[0].text | test("rank 1 is late.*`work`.*rank 0 waits.*`MPI_Recv` for rank 1")'
            check '.ranks[0] | (.wall_seconds.value - 0.2) as $most | .mpi_seconds.value | between(0.3; $most)'
            check '.balance | .parallel_efficiency.value / .load_balance.value / .communication_efficiency.value | near(1; 1e-6)'
            check 'hot("work") | .busiest_rank == 1 and .threads == 2'
            check 'all(.modules[]; .path | test("orterun|hydra") | not)'
        done
    done
}

@test "after an abort, a crash or no MPI_Finalize, the launcher's code and every rank's data" {
    for mpi in "${MPIS[@]}"; do
        CC=mpicc.$mpi build app mpi_fates.c
        for fate in abort crash exit; do
            run "mpirun.$mpi" -n 2 ./app $fate
            local bare=$status
            ((bare != 0))
            run profile auto -- "mpirun.$mpi" -n 2 ./app $fate
            # If hydra reaps the ranks that it has killed in time, their signal hides a plain exit's code.
            [[ $status == "$bare" || $mpi == mpich && $fate == exit && ($status == 9 || $bare == 9) ]]
            check 'hot("work") | .threads == 2 and .busiest_rank == 1'
            check 'call("MPI_Recv").count == 1 and call("MPI_Barrier").seconds.value > 0.02'
            check '.mpi.last_seen_text | startswith("Last seen: rank 0 in `MPI_Barrier`")'
        done
    done
}

@test "a job that hangs can be plotted and reported while it runs, and ends when it is told to" {
    CC=mpicc.openmpi build app mpi_fates.c
    timeout --foreground 60 firn run -o run -- mpirun.openmpi -n 2 ./app hang 2>summary 3>&- &
    waits() { analyse run && check '.ranks[0].mpi_seconds.value > 1 and (.mpi.last_seen_text | contains("Barrier"))'; }
    wait_for waits 2>/dev/null
    check '.mpi.last_seen_text == "Last seen: rank 0 in `MPI_Barrier`; rank 1 outside MPI."'
    contains "$(firn plot run -e mpi-time)" "rank 0 "
    kill -TERM $!
    wait $! || true
    analyse run
    check '(degraded("run-incomplete") | not) and .ranks[0].mpi_seconds.value > 1'
}

@test "an MPI that is loaded late is measured" {
    profile auto -- mpirun.openmpi -n 2 /usr/bin/python3 -c '
from mpi4py import MPI
MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [bytearray(24), MPI.DOUBLE])'
    check 'call("MPI_Allreduce") | .count == 2 and .bytes == 48'
}

@test "for another MPI an adapter is built once; without one, calls and time are still counted" {
    CC=mpicc.mpich build app mpi_calls.c
    rm bin/mpi-adapter-libmpich*
    printf '[tools]\nmpicc = "mpicc.openmpi"\n' >>settings/firn.toml
    profile auto -- mpirun.mpich -n 3 ./app
    check 'degraded("mpi-partial") and (call("MPI_Isend") | .count == 30 and .bytes == null)'
    check '.ranks[0] | .sent_bytes.quality == "unavailable" and .mpi_seconds.value > 0'

    printf '#!/bin/sh\necho >>%s/builds; exec mpicc.mpich "$@"\n' "$WORK" >site-mpicc
    chmod +x site-mpicc
    sed -i "s|mpicc.openmpi|$WORK/site-mpicc|" settings/firn.toml
    for _ in 1 2; do
        profile auto -- mpirun.mpich -n 3 ./app
        check_known_calls mpi_calls.c
    done
    (($(wc -l <builds) == 1))
    touch bin/adapter.h # as an upgrade may
    profile auto -- mpirun.mpich -n 3 ./app
    (($(wc -l <builds) == 2))
}

@test "an adapter of the wrong ABI under the right name is not used" {
    CC=mpicc.mpich build app mpi_calls.c
    cp bin/mpi-adapter-libmpi.so.40 bin/mpi-adapter-libmpich.so.12
    profile auto -- mpirun.mpich -n 3 ./app
    check 'degraded("mpi-partial") and call("MPI_Isend").count == 30'
}

@test "MPI that is linked statically is declared unavailable, and sampling goes on" {
    local words
    read -ra words < <(mpicc.mpich -show | sed 's/^[^ ]* //; s/-lmpich/-l:libmpich.a/')
    build app mpi_fates.c "${words[@]}" -lhwloc -l:libucp.so.0 -l:libucs.so.0 -lm 2>/dev/null ||
        skip "this MPICH cannot be linked statically"
    profile auto -- mpirun.mpich -n 2 ./app
    check 'degraded("mpi-unavailable") and .mpi.calls == [] and .ranks[0].mpi_seconds.value == null'
    check '.balance.imbalance.value == null and hot("work").threads == 2'
}

@test "a plug-in gets its own MPI, not another's stand-in, and a program that probes finds none" {
    echo 'int MPI_Init(void) { return 0; } int start(void) { return MPI_Init(); }' |
        gcc -shared -fPIC -x c - -o stub.so
    CC=mpicc.mpich build plugin.so mpi_fates.c -shared -fPIC -Dmain=start
    profile auto -- mpirun.mpich -n 2 /usr/bin/python3 -c '
from ctypes import CDLL
CDLL("./stub.so").start()
exit(CDLL("./plugin.so").start(0, None))'
    check 'call("MPI_Init").count == 2 and call("MPI_Send").bytes == 4'

    echo '__attribute__((weak)) int MPI_Init(void); int main(void) { return MPI_Init != 0; }' | gcc -x c - -o probe
    profile auto -- mpirun.mpich -n 2 ./probe
    profile auto --no-mpi -- mpirun.mpich -n 2 sh -c 'case $LD_PRELOAD in *firn-mpi*) exit 1; esac'
}

@test "calls from one site reach the binding that each names" {
    profile auto -- mpirun.mpich -n 2 /usr/bin/python3 -c '
from ctypes import CDLL, byref, c_int
CDLL("libmpichfort.so.12")
mpi, world = CDLL(None), c_int(0x44000000)
mpi.MPI_Init(None, None)
mpi.MPI_Barrier(world)
mpi.mpi_barrier_(byref(world), byref(c_int()))
mpi.MPI_Finalize()'
    check 'call("MPI_Barrier").count == 4'
}

@test "in MPI_Sendrecv a rank waits for its source" {
    CC=mpicc.mpich build app mpi_fates.c
    profile auto -- mpirun.mpich -n 3 ./app ring
    check '.mpi.matrix | max_by(.seconds) | .to == 1 and .seconds > 0.1'
    check 'all(.mpi.matrix[] | select(.from == 2 and .to == 0); .seconds == 0 and .bytes == 4)'
}
