#!/usr/bin/env bats
# PyTorch's DataLoader, collectives and launcher, on the system's PyTorch.
# shellcheck disable=SC2016

load helpers
load cluster
load servers
export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo
TORCHRUN=${TORCHRUN:-/usr/bin/torchrun}
PYTHON=${TORCHRUN%/*}/python3
# Without the first two, PyTorch 1.13's torchrun fails on Python 3.11.
OPTIONS=(--redirects 1 --tee 1 --monitor_interval 1)

need_torch() {
    [[ -x $TORCHRUN ]] || skip "PyTorch is not installed"
    need_ptrace
}

@test "a wait for the DataLoader is an input stall, with what its worker does" {
    need_torch
    profile auto -- "$PYTHON" "$PROGRAMS/train.py" --steps 2 --epochs 2 --io 0.15
    check "finding(\"input-stall\") | .function == \"__getitem__\" and .line == $(line_of train.py reading-line)"
    check ".python.input | .workers == 1 and .line == $(line_of train.py asking-line) and .work[0].kind == \"sleep\""
    check ".python.input.stall_seconds.value | near($(jq .stall truth-0); 0.5)"
    check '[.python.processes[].role] == ["main", "DataLoader worker", "DataLoader worker"] and part("input").seconds.value > 1'
    check 'all(.findings[]; .cause != "page-faults" and .cause != "gil-contention")'
}

@test "behind a shell trampoline, torchrun gives its ranks, and the late one is named with its cause" {
    need_torch
    printf '%s\n' '#!/bin/sh' "'''exec' $PYTHON \"\$0\" \"\$@\"" "' '''" 'from torch.distributed.run import main' 'main()' >bin/torchrun
    chmod +x bin/torchrun
    profile auto -- torchrun --nproc_per_node 2 --master_port "$(free_port)" "${OPTIONS[@]}" "$PROGRAMS/train.py" --steps 4 --workers 0 --nap 1
    check 'undegraded and .balance.busiest_rank == 1 and .ranks[0].collective_seconds.value > 2'
    check "first(.findings[] | select(.text | contains(\"rank 1 is late\"))).line == $(line_of train.py napping-line)"
}

@test "the profiler's traces of a gloo job name its late rank, and replay in its time" {
    [[ -x $TORCHRUN ]] || skip "PyTorch is not installed"
    "$TORCHRUN" --nproc_per_node 2 --master_port "$(free_port)" "${OPTIONS[@]}" "$PROGRAMS/train.py" --steps 5 --workers 0 --nap 2 --trace traces
    firn import -q traces -o run
    analyse run
    check '.gpu == null and (.cpu_trace | [.ranks[].steps | length] == [3, 3] and .collectives[0].late_rank == 1 and .ranks[1].idle_causes.host > 3.9)'
    check 'finding("rank-imbalance").text | startswith("Rank 1 holds")'
    firn simulate run -o replayed --json >report.json
    check '.replay | .predicted_seconds.value / .measured_seconds.value | near(1; 0.1)'
}

@test "the torchruns of two hosts meet in one run" {
    need_torch
    start_two_hosts
    local job=(env GLOO_SOCKET_IFNAME=link0 firn run -- "$PYTHON" -m torch.distributed.run --nnodes 2 --master_addr alpha "${OPTIONS[@]}")
    ./remote beta "${job[@]}" --node_rank 1 "$PROGRAMS/train.py" --steps 2 --workers 0 2>beta.err 3>&- &
    on_alpha "${job[@]}" --node_rank 0 "$PROGRAMS/train.py" --steps 2 --workers 0 2>alpha.err
    wait $!
    is "$(find .firn -name manifest.json | wc -l) $(cat {alpha,beta}.err | grep -c '^Python:')" "1 1"
    analyse .firn
    check '[.ranks[].host] == ["alpha", "beta"] and .run.complete and undegraded'
}

@test "a launch does not join one that was killed, and a used -o is refused" {
    need_torch
    need_network_namespaces
    local job=("$TORCHRUN" --nnodes 2:4 --rdzv_backend c10d --rdzv_endpoint "127.0.0.1:$(free_port)" --rdzv_conf last_call_timeout=1 "${OPTIONS[@]}" --no_python ./app)
    build app burn.c
    unshare -pf --mount-proc bash -c 'firn run -- "$@" & firn run -- "$@" & wait_for compgen -G ".firn/*/collect/1.journal"' - "${job[@]}" 100
    firn run -- "${job[@]}" 0.3 3>&- &
    firn run -- "${job[@]}" 0.3 || true # the second torchrun to end may miss the store of the first
    wait $! || true
    is "$(find .firn -name manifest.json | wc -l)" 2
    analyse .firn
    check '.run.command[-1] == "0.3" and [.ranks[].exit_code] == [0, 0]'
    cp -r "$(dirname "$(find .firn -name report.html)")" used
    run -125 firn run -o used -- "$TORCHRUN" --nnodes 2 --no_python ./app
    contains "$output" "new or empty directory"
}

@test "time in NCCL is waiting, unless ranks also wait for their GPUs" {
    need_ptrace
    build libnccl.so stand_in_gpu.c -shared -fPIC -DAS_NCCL
    build libcuda.so stand_in_gpu.c -shared -fPIC
    cat >app.py <<END
import ctypes, os, sys, time
rank = int(os.environ["PMI_RANK"])
for step, library in enumerate(sys.argv[1:]):
    wait = getattr(ctypes.CDLL(f"./lib{library}.so"), "ncclAllReduce" if library == "nccl" else "cuStreamSynchronize")
    if rank == 1:
        time.sleep(1.5)
        open(f"done-{len(sys.argv)}-{step}", "w").close()
    wait(f"done-{len(sys.argv)}-{step}".encode())
END
    profile auto -- mpirun.mpich -n 2 "$PYTHON" app.py nccl
    check '.ranks[0].collective_seconds.value > 0.1 and .ranks[1].collective_seconds.value < 0.1 and .balance.busiest_rank == 1'
    profile auto -- mpirun.mpich -n 2 "$PYTHON" app.py nccl cuda
    check '.balance.imbalance | .quality == "unavailable" and (.reason | contains("NCCL"))'
}

@test "ranks that wait for each other unseen have no balance" {
    need_torch
    profile auto -- "$TORCHRUN" --nproc_per_node 2 --master_port "$(free_port)" "${OPTIONS[@]}" --no_python \
        sh -c 'sleep $((2 * RANK)); touch here-$RANK; until [ -e here-1 ]; do :; done'
    check '.balance.imbalance | .quality == "unavailable" and (.reason | contains("end together"))'
}

@test "a torchrun is no rank of the launcher that starts it on each host" {
    need_torch
    start_two_hosts
    local job=("$TORCHRUN" --nnodes 2 --nproc_per_node 2 --rdzv_backend c10d --rdzv_endpoint alpha "${OPTIONS[@]}" --no_python ./app)
    build app burn.c
    on_alpha firn run -o around -- "${ACROSS[@]}" -H alpha,beta "${job[@]}"
    on_both_hosts firn run -o inside -- "${job[@]}"
    for place in around inside; do
        analyse $place
        check '([.ranks[].host] | sort == ["alpha", "alpha", "beta", "beta"]) and .run.complete and undegraded'
        check 'hottest.name == "work" and .python == null'
    done
}
