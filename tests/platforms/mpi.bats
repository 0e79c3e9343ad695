#!/usr/bin/env bats
# Open MPI 5, MPICH 5 and its standard ABI, from conda-forge.
# shellcheck disable=SC2016

load platforms
load ../cli/mpi_sums

# use NAME PACKAGE: its mpicc and mpirun come first in PATH.
use() {
    from_conda "$1" "$2" mpi4py python=3.12
    PREFIX=$PLATFORMS/$1
    export PATH=$PREFIX/bin:$PATH OMPI_MCA_btl=self,sm OMPI_MCA_pml=ob1 UCX_TLS=self,sm PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}

# build_with WRAPPER OUTPUT SOURCE [FLAG...]. firn itself has to do without these variables.
build_with() {
    OMPI_CC=gcc OMPI_FC=gfortran MPICH_CC=gcc MPICH_FC=gfortran CC=$1 build "${@:2}" -w -Wl,-rpath,"$PREFIX/lib"
}

# Rank 0 waits for rank 1 all the time, so the efficiency is a half.
check_mpi4py() {
    cat >half.py <<'END'
import time
from mpi4py import MPI
world, data = MPI.COMM_WORLD, bytearray(24)
for _ in range(5):
    time.sleep(0.2 * world.rank)
    world.Allreduce(MPI.IN_PLACE, [data, MPI.DOUBLE])
world.Send([data, MPI.BYTE], 1) if world.rank == 0 else world.Recv([data, MPI.BYTE], 0)
END
    profile auto -- mpirun -n 2 python half.py
    check 'undegraded and (call("MPI_Allreduce") | .count == 10 and .bytes == 240) and call("MPI_Send").bytes == 24'
    check '.balance.parallel_efficiency.value | between(0.45; 0.55)'
}

check_both_forms() {
    build_with "$1" app mpi_calls.c
    profile auto -- mpirun -n 3 ./app
    check_known_calls mpi_calls.c
    mpirun -n 3 firn run -q -o inside -- ./app
    analyse inside
    check_known_calls mpi_calls.c
    profile auto -- sh -c 'mpirun -n 3 ./app; :'
    check_known_calls mpi_calls.c
}

@test "Open MPI 5: exact counts in C and Fortran, and its newer functions" {
    use ompi5 openmpi=5
    check_both_forms mpicc
    check '.provenance.mpi | startswith("Open MPI v5.")'
    build_with mpifort app mpi_calls.F90 -DHEADER -ffree-line-length-none -fallow-argument-mismatch -O0
    profile auto -- mpirun -n 3 ./app
    check_known_calls mpi_calls.F90
    build_with mpicc app mpi4_calls.c
    for part in persistent partitioned sessions; do
        check_part $part mpirun
    done
    check_mpi4py
}

@test "Open MPI 5: its options, and prterun" {
    use ompi5 openmpi=5
    build_with mpicc app mpi_calls.c
    profile auto -- mpirun --with-ft no --display-topo 0 --map-by :oversubscribe --output tag --runtime-options error-nonzero-status -n 3 ./app
    check_known_calls mpi_calls.c
    profile auto -- prterun --allow-run-as-root -n 3 ./app
    check_known_calls mpi_calls.c
    profile auto --trace -- mpirun -n 3 ./app
    check 'degraded("link-unmeasured") | not'
    prterun --allow-run-as-root -n 3 firn run -q -o inside -- ./app
    analyse inside
    check_known_calls mpi_calls.c
}

@test "MPICH 5: exact counts in C and Fortran, with all of MPI 4" {
    use mpich5 mpich=5
    check_both_forms mpicc
    check '.provenance.mpi | startswith("MPICH Version: 5.")'
    build_with mpifort app mpi_calls.F90 -DHEADER -ffree-line-length-none -fallow-argument-mismatch -O0
    profile auto -- mpirun -n 3 ./app
    check_known_calls mpi_calls.F90
    build_with mpifort app mpi_large.f90
    profile auto -- mpirun -n 2 ./app
    check '.mpi.sites[] | select(.name == "MPI_Allreduce") | .bytes == 80 and (.place | startswith("mpi_large.f90"))'
    build_with mpicc app mpi4_calls.c
    for part in large persistent partitioned sessions; do
        check_part $part mpirun
    done
    check_mpi4py
}

@test "MPICH 5 through the standard ABI, with its mpicc not in PATH" {
    use mpich5 mpich=5
    check_both_forms mpicc_abi
    contains "$(readelf -d app)" libmpi_abi
    build_with mpicc_abi app mpi4_calls.c
    for part in large persistent partitioned sessions; do
        XDG_CACHE_HOME=$WORK/other PATH=${PATH#*:} check_part $part "$PREFIX/bin/mpirun"
    done
}
