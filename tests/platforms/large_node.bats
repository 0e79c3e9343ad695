#!/usr/bin/env bats
# 64 CPUs on two NUMA nodes. Each unbound rank may run on all of them, and an ordinary user may lock little memory.
# shellcheck disable=SC2016

load platforms
load guest

RANKS=16

launch_unbound() {
    kernel_setting perf_event_paranoid 2
    ulimit -l 64
    exec <>bin/input
    echo 'sampling.thin_after = 1e6' >firn.toml # MPI_Init alone takes over a minute here
    # The emulated CPUs share the real ones, so a second gives a rank only 2 to 12 samples, and a hotspot needs 30.
    record run -- mpirun.mpich -bind-to none -n "$1" ./ranks 40 'ps -eo stat,comm >processes'
}

@test "16 unbound ranks under 'ulimit -l 64' are all sampled, by few processes" {
    need_guest amd64
    CC=mpicc.mpich build ranks mpi_burn.c
    GUEST_SECONDS=1800 in_guest -m 4G -smp 64,sockets=2,cores=32 \
        -object memory-backend-ram,id=first,size=2G -numa node,cpus=0-31,memdev=first \
        -object memory-backend-ram,id=second,size=2G -numa node,cpus=32-63,memdev=second -- launch_unbound $RANKS
    local rank own
    own=$(grep -cE ' (firn.*|signal-witness)$' processes)
    echo "# firn's processes: $own" >&3
    analyse run
    check ".run.exit_code == 0 and .machine.threads == 64 and .machine.allowed_numa_nodes == 2 and (.ranks | length) == $RANKS"
    check 'all(.ranks[]; .sampled and .exit_code == 0)'
    # The setting is at 2 already, and nothing limits processes.
    check '[.degradations[] | select(.remedy | test("perf_event_paranoid|CAP_PERFMON|allow perf|ulimit -u"))] == []'
    for ((rank = 0; rank < RANKS; rank++)); do
        analyse run --ranks $rank
        check 'hot("work").resolution == "line"'
    done
    # The lead, its two witnesses of signals, and the sensors are the node's.
    ((own > RANKS))
    ((own <= 2 * RANKS + 4))
}
