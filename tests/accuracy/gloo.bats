#!/usr/bin/env bats
# A real gloo job is imported, replayed, and predicted for a slow link between two hosts.
# shellcheck disable=SC2016,SC2034 # `figure` reads CASE

load all

TORCHRUN=${FIRN_PYTHONS:-$ROOT/build/pythons}/torch/bin/torchrun
# Any program that takes these options will do.
JOB=("${TRAIN:-$PROGRAMS/train.py}" --steps 8 --workers 0)
export OMP_NUM_THREADS=1

step_of() {
    firn report --json "$1" | jq '[.cpu_trace.ranks[].steps[].seconds.value] | add / length'
}

predict() {
    rm -rf predicted
    firn simulate near -o predicted --json "$@" >report.json
}

@test "a gloo job on its own network and on a slow link" {
    [[ -x $TORCHRUN ]] || skip "scripts/pythons has not installed PyTorch"
    start_two_hosts
    local rate host CASE="gloo on loopback" across=(env GLOO_SOCKET_IFNAME=link0 "$TORCHRUN" --nnodes 2 --master_addr alpha)
    GLOO_SOCKET_IFNAME=lo on_alpha "$TORCHRUN" --nproc_per_node 2 --master_addr localhost "${JOB[@]}" --trace near-traces
    firn import -q near-traces -o near
    predict
    figure "a step, s" .replay.predicted_step_seconds "$(step_of near)" 10%
    for rate in ${RATES:-50 200 1000}; do
        CASE="gloo at $rate Mb/s"
        for host in "$ALPHA" "$BETA"; do
            nsenter -t "$host" -n tc qdisc replace dev link0 root tbf rate "${rate}mbit" burst 32kb latency 100ms || skip "this kernel has no tbf"
        done
        ./remote beta "${across[@]}" --node_rank 1 "${JOB[@]}" --trace "traces$rate" 3>&- &
        on_alpha "${across[@]}" --node_rank 0 "${JOB[@]}" --trace "traces$rate"
        wait $!
        firn import -q "traces$rate" -o "far$rate"
        predict --bandwidth "${rate}Mb/s"
        figure "a step, s" .replay.predicted_step_seconds "$(step_of "far$rate")" 20%
    done
}
