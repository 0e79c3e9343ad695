#!/usr/bin/env bats
# The pages of docs/walkthroughs: their commands work, and give the results that their text promises.
# On an idle machine, FIRN_EXPECT=new rewrites the output that the pages show.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load cluster
load walkthroughs

use_open_mpi() {
    ln -s "$(command -v mpicc.openmpi)" bin/mpicc
    ln -s "$(command -v mpirun.openmpi)" bin/mpirun
}

compare_runs() {
    firn compare examples/before examples/after --json >report.json
}

@test "faster-solver: without perf events, the cure gains what was expected and keeps the result" {
    [[ $(uname -m) == x86_64 ]] || skip "loops are studied on x86-64 only"
    need_ptrace
    build refuse_perf refuse_perf.c
    echo "$DENSE_SAMPLING" >settings/firn.toml # and it calibrates
    walk faster-solver ./refuse_perf
    same_result '^sum after'
    has_said 'steps through memory by 16.0 KiB a pass' 'interchange the loops' 'Advice of the base run'
    analyse examples/before
    check '.sampling.method == "timer" and (own_findings[0] | .cause == "strided-access" and .function == "sweep")'
    # In CPU time, which other load does not change.
    compare_runs
    check '(.totals[] | select(.name == "CPU time") | .base - .new) as $gain | .advice.findings[] | select(.cause == "strided-access") |
        .now == "gone" and (.expected_gain_seconds as {$low, $high} | $gain | between($low; 1.5 * $high))'
    rewrite_page
}

@test "slurm-mpi: the late rank is named with its function, and the cure evens out the work" {
    need_network_namespaces
    use_open_mpi
    # An ordinary user may be unable to reach the clone.
    mkdir servers
    (cd "$SERVERS" && cp -r --parents usr/bin/{srun,sbatch,sinfo} usr/sbin usr/lib/*/slurm-wlm "$WORK/servers")
    SERVERS=$WORK/servers
    start_slurm
    ln -sf "$SERVERS"/usr/bin/{srun,sbatch} bin/
    walk slurm-mpi nsenter -t "$HOLDER" -n -u -m -r -p -w"$WORK" \
        env LD_LIBRARY_PATH="$(echo "$SERVERS"/usr/lib/*/slurm-wlm)" SBATCH_OVERCOMMIT=1 SLURM_MPI_TYPE=pmix
    same_result '^area'
    has_said 'rank 1 is late' 'its largest excess is in `is_inside`' 'only rank 0'
    analyse examples/before
    check '.balance.busiest_rank == 1 and (.balance.parallel_efficiency.value | at_most(0.8)) and hot("is_inside").imbalance.value > 1.7'
    analyse examples/after
    check 'hot("is_inside") | .threads == 2 and (.imbalance.value | at_most(1.3))'
    if [[ $(ask 'own_findings == .findings') == true ]]; then
        check '.balance.parallel_efficiency.value > 0.8'
    else
        echo "# the machine is busy: the cure is judged by CPU time, not by the parallel efficiency" >&3
    fi
    rewrite_page
}

@test "pytorch: the loader's slow line is named, its cure keeps the loss, and the trace has its steps" {
    [[ -x /usr/bin/torchrun ]] || skip "PyTorch is not installed"
    [[ $(uname -m) == x86_64 ]] || skip "Python's frames are read on x86-64 only"
    need_ptrace
    walk pytorch
    same_result '^loss after'
    has_said 'Input stall' 'Python lines' 'Steps of rank 0'
    analyse examples/before
    check 'finding("input-stall") | .function == "count_bytes" and (.line - $loop | between(0; 1))' \
        --argjson loop "$(grep -n 'for byte in' "$ROOT/examples/train.py" | cut -d: -f1)"
    compare_runs
    check '.totals[] | select(.name == "CPU time") | .new / .base | at_most(0.8)'
    analyse examples/steps
    check '.cpu_trace | (.ranks[0].steps | length) == 5 and any(.kernels[]; .name == "aten::linear")'
    rewrite_page
}

# On a host of its own the page's ports are free, and no other test's monitor takes its annotations.
@test "job-card: Prometheus has the job with its phases, and the card of the GPU job names its hot GPU" {
    need_network_namespaces
    cp "$SERVERS/usr/bin/prometheus" bin/
    REAPER='sh -c "sleep 400 & wait"' new_host node1 --pid --mount-proc
    local on_host=(nsenter -t "$HOLDER" -n -u -m -r -p -w"$WORK")
    walk job-card "${on_host[@]}" env no_proxy=127.0.0.1
    has_said '| Job ID | 1001 |' '| Hosts | node1 |' '| setup |' '| solve |' '| Phase | solve |' '| Host | CPU utilization (cores) |'
    exits 1 "${on_host[@]}" pgrep 'prometheus|firn'
    has_said '- gpu03: GPU 2 Temperature high' 'Overall status: warning' '| Throttling | warning | gpu03 GPU 2 was throttled (thermal)'
    grep -q gpu03 examples/card.html
    rewrite_page
}

@test "what-if: the replay matches the run, a slow link costs time, and a faster function saves some" {
    use_open_mpi
    walk what-if
    has_said 'the replay is faithful' 'Time by Bandwidth' 'with `update` 2 times faster'
    analyse examples/replayed
    if [[ $(ask .quality) == doubtful ]]; then
        echo "# the machine is busy: the ping-pong was disturbed, so the replay is not held against the measured time" >&3
    else
        check '.replay | .predicted_seconds.value / .measured_seconds.value | near(1; 0.15)'
    fi
    local replayed
    replayed=$(ask '[.by_rank[].compute_seconds] | add')
    analyse examples/faster
    check '$replayed - ([.by_rank[].compute_seconds] | add) > 0.1' --argjson replayed "$replayed"
    # Each rank sends 400 MiB, which takes 3.36 s at the first rate.
    analyse examples/sweep
    check '[.sweep[].last_node_seconds] | length == 4 and .[0] > 3.35 and .[0] > .[1] and .[1] > .[3]'
    rewrite_page
}
