#!/usr/bin/env bats
# The time that is predicted from a trace.

load all

@test "orders of calls that a replay can get wrong" {
    CC=mpicc.mpich build app mpi_orders.c
    for order in "${ORDERS[@]}"; do
        profile auto --trace -- mpirun.mpich -n 2 ./app "$order"
        observe replays "replay of $order" 20
    done
}

@test "LAMMPS, replayed" {
    profile auto --trace --no-source --no-sensors -- mpirun.openmpi -n 2 lmp -in /usr/share/lammps/examples/melt/in.melt -log none -screen none
    observe replays "replay of LAMMPS" 25
}

# The real runs differ from each other by up to 40%.
@test "traced in shared memory, predicted for TCP" {
    local case words
    start_two_hosts
    CC=mpicc.openmpi build app mpi_messages.c
    on_both_hosts firn ping-pong --json >link.json
    for case in "ring 8 15000" "token 1024 10000" "burst 64 1500" "stream 64 30000" "allreduce 8 15000"; do
        read -ra words <<<"$case"
        profile auto --trace -- mpirun.openmpi -n 2 ./app "${words[@]}"
        for _ in 1 2 3; do on_both_hosts ./app "${words[@]}"; done | cut -d' ' -f4 | sort -g | sed -n 2p >truth
        replay --link link.json
        CASE="$case over TCP" figure "seconds predicted" .last_node_seconds "$(<truth)" 30%
    done
}

@test "traced in shared memory, predicted for a slow link" {
    start_two_hosts
    for host in "$ALPHA" "$BETA"; do
        nsenter -t "$host" -n tc qdisc add dev link0 root tbf rate "${RATE:-200mbit}" burst 4kb latency 100ms || skip "this kernel has no tbf"
    done
    build_halo
    # A real run gains up to a second or so by chance, however long it is.
    read -ra halo <<<"./app ${HALO:-300}"
    profile auto --trace -- mpirun.openmpi -n 2 "${halo[@]}"
    on_both_hosts firn ping-pong --json >link.json
    on_both_hosts "${halo[@]}" | cut -d' ' -f4 >truth
    observe link "halo on a slow link"
}

@test "the clocks of two nodes" {
    trace_skewed_hosts 500
    observe clocks "two nodes"
}

# shellcheck disable=SC2034,SC2094 # add_row reads CASE; a function names its file
@test "a faster function, on the critical path and off it" {
    local sampler function whole CASE
    CC=mpicc.openmpi build app mpi_paths.c
    really() { for _ in 1 2 3; do mpirun.openmpi -n 2 ./app 80 "$@"; done | sort -g | sed -n 2p; }
    whole=$(really)
    for function in on_path off_path; do
        really $function >$function
    done
    for sampler in $(samplers); do
        profile "$sampler" --trace -- mpirun.openmpi -n 2 ./app 80
        for function in on_path off_path; do
            replay --faster $function=2
            CASE="$function twice as fast, $sampler" figure "share of the time gained" \
                '.replay | 1 - .predicted_seconds.value / .measured_seconds.value' "1 - $(<$function) / $whole" 0.1
        done
    done
}
