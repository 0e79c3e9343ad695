#!/usr/bin/env bats
# The time and the balance of ranks.

load all

@test "a late rank" {
    build refuse refuse_perf.c
    for mpi in openmpi mpich; do
        CC=mpicc.$mpi build app mpi_fates.c
        for sampler in $(samplers); do
            profile "$sampler" -- "mpirun.$mpi" -n 2 ./app
            observe late_rank "late rank, $mpi, $sampler"
        done
        rm -r run
        as_user ./refuse "mpirun.$mpi" -n 2 firn run -q -o run -- ./app
        analyse run
        CASE="late rank, $mpi, confined" judge_late_rank
        for fate in abort crash exit; do
            run ! profile auto -- "mpirun.$mpi" -n 2 ./app $fate
            CASE="late rank, $mpi, $fate" figure "seconds in work" 'hot("work").seconds.value' 0.8 0.1
        done
    done
}

@test "a late rank that has a tenth of its CPU" {
    CC=mpicc.openmpi build app mpi_fates.c
    local cpu
    cpu=$(first_cpu)
    for _ in $(seq 9); do
        taskset -c "$cpu" sh -c 'while :; do :; done' 3>&- &
        HOLDERS+=($!)
        disown
    done
    profile auto -- mpirun.openmpi --bind-to none -n 1 ./app : -n 1 taskset -c "$cpu" ./app
    observe crowded "late rank, crowded CPU"
}

@test "a late rank under srun" {
    start_slurm
    CC=mpicc.openmpi build app mpi_fates.c
    profile auto -- srun -n2 -O --mpi=pmix ./app
    figure "seconds in work" 'hot("work").seconds.value' 0.8 0.1
}

@test "a late rank on another host" {
    start_two_hosts
    CC=mpicc.openmpi build app mpi_fates.c
    on_alpha firn run -q -o run -- "${ACROSS[@]}" -H alpha,beta ./app
    analyse run
    figure "seconds in work" 'hot("work").seconds.value' 0.8 0.1
}

@test "only the first rank at the full rate" {
    CC=mpicc.openmpi build app mpi_fates.c
    printf '[sampling]\nrank_threshold = 2\n' >firn.toml
    profile auto -- mpirun.openmpi -n 4 ./app
    figure "seconds in work" 'hot("work").seconds.value' '4 * 0.2 + 0.4' 10%
    figure coverage .sampling.coverage.value 1 0.3
}

@test "two ranks of four" {
    build app burn.c
    SECONDS=0
    for rank in 0 2; do
        OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_LOCAL_RANK=$rank OMPI_COMM_WORLD_SIZE=4 firn run -q -o run -- ./app 0.$((2 + rank)) 3>&- &
    done
    wait
    analyse run
    figure "seconds to the summary" $SECONDS 5 4
    figure imbalance '.balance.imbalance.value, hot("work").imbalance.value' '4 / 3, 4 / 3' 0.1
    figure "mean CPU seconds" 'counter("cpu-time").mean' 0.3 0.03
}

@test "six ranks with little memory" {
    build app burn.c
    as_user bash -c 'ulimit -l 0 -n 64; firn run -q -o run -- mpirun.mpich -n 6 ./app 0.1'
    analyse run
    figure "seconds in work" 'hot("work").seconds.value' 0.6 0.12
}

@test "lopsided LAMMPS" {
    sed 's/^run *1500/run 600/; s/^run *200/run 80/' "$ROOT/examples/lopsided.lmp" >input
    profile auto --no-source --no-sensors -- mpirun.openmpi -n 2 lmp -in input >log
    # Rank 1 waits in Comm, and in Output for as long as rank 0 formats its 14 in 15 atoms.
    awk -F'|' '/^Comm/ { sum += $3 - $2 } /^Output/ { sum += $3 * 0.45 } END { print sum }' log >truth
    observe lopsided "lopsided LAMMPS"
}
