#!/usr/bin/env bats
# --trace, and what is predicted from it.
# shellcheck disable=SC2016

load helpers
load cluster
load simulation
load tracing

# all_ended FIELDS: the run has transfers, and none lacks these.
all_ended() {
    lacks "$(table transfers "$1")" -1
}

@test "every message is matched and ended, however it is waited for, on both MPIs" {
    for mpi in openmpi mpich; do
        CC=mpicc.$mpi build app mpi_patterns.c
        profile auto --trace -- mpirun.$mpi -n 3 ./app
        grep -q "measuring the link" summary
        check 'undegraded and .trace.link.shared_memory and (.trace.text | test("shared memory"))'
        check '[.trace.collectives[] | [.type, .bytes, .count]] | sort == [["Barrier", 0, 1], ["Broadcast", 50, 1]]'
        is "$(table transfers 1-4 | grep ^2, | xargs)" "2,0,1,1 2,0,2,2 2,0,3,3 2,0,4,4 2,0,5,5 2,0,5,5 2,0,10000,100000"
        all_ended 9-12
        replay
        check '.completed_ranks == 3 and .sent_bytes == 3 * 100020 + 100 and .replay.fidelity == "faithful"'
    done
}

@test "a ping-pong beside a CPU hog is not cached, and all that rests on it says so" {
    local cpus hog=(sh -c 'while :; do :; done')
    (($(nproc) > 1)) || skip "it takes two CPUs"
    read -ra cpus < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))')
    CC=mpicc.mpich build app mpi_messages.c
    taskset -c "${cpus[1]}" "${hog[@]}" 3>&- &
    HOLDERS+=($!)
    disown
    profile auto --trace -- mpirun.mpich -bind-to "user:${cpus[0]},${cpus[1]}" -n 2 ./app ring 8 10
    check '.trace.link | .quality == "estimated" and (.reason | test("other load took"))'
    check '.trace.text | test("ping-pong was disturbed")'
    run ! compgen -G '.cache/firn/link-*'
    replay
    check '.replay.text | test("ping-pong was disturbed")'
    replay --bandwidth 1GB/s
    check 'any(.notes[].text; test("run.s ping-pong was disturbed, as other load took"))'
}

@test "a ping-pong of ranks that share a CPU says so, and so does a replay on its link" {
    local cpu
    cpu=$(python3 -c 'import os; print(min(os.sched_getaffinity(0)))')
    taskset -c "$cpu" mpirun.openmpi --bind-to none --mca mpi_yield_when_idle 1 -n 2 firn ping-pong --json >link.json 2>said
    grep -q "disturbed, as 2 ranks shared 1 CPU" said
    cp -r "$ROOT/tests/runs/format-1-parallel" run
    replay --link link.json
    check 'any(.notes[].text; test("ping-pong of --link was disturbed, as 2 ranks shared 1 CPU"))'
    check '.quality == "doubtful" and (.replay.predicted_seconds.reason | test("link-disturbed"))'
}

# The launcher is a stand-in that answers with ./answer, as no live ping-pong is sure to be undisturbed.
@test "only an undisturbed ping-pong is taken from the cache" {
    local quality
    printf '#!/bin/sh\ncase "$*" in *ping-pong*) echo >>asked; cat answer;; esac\n' >bin/mpirun
    chmod +x bin/mpirun
    unpack link
    jq -c '.quality = "measured"' link/*/link.json >answer
    firn run -o first --trace -- mpirun -n 2 true
    firn run -o second --trace -- mpirun -n 2 true
    is "$(wc -l <asked)" 1
    for quality in 'del(.quality)' '.quality = "estimated"'; do
        jq -c "$quality" answer >"$(compgen -G '.cache/firn/link-*')"
        rm -rf asked run
        firn run -o run --trace -- mpirun -n 2 true
        is "$(wc -l <asked)" 1
    done
}

@test "what cannot be replayed faithfully is counted, and lowers the quality" {
    CC=mpicc.openmpi build app mpi_patterns.c
    profile auto --trace -- mpirun.openmpi -n 3 ./app awkward
    is "$(table collectives 1,5,6,11 | grep Reduce | xargs)" "Reduce,16,2,2 Reduce,16,1,1"
    replay
    check '.outcome == "ended" and .replay.fidelity == "poor" and (.replay.predicted_seconds | .value > 0.05 and (.reason | test("not replayed as they were")))'
    check '[.notes[] | select(.kind == "unfaithful").text] | length == 4 and (.[1] | test("poll")) and (.[2] | test("^3 calls.*any source")) and (.[3] | test("^3 calls.*uneven"))'
}

@test "twin communicators, probes, synchronous sends, threads and late cancels are replayed to their end" {
    local case
    CC=mpicc.mpich build app mpi_orders.c -pthread
    for case in "${ORDERS[@]}"; do
        echo "$case"
        profile auto --trace -- mpirun.mpich -n 2 ./app "$case"
        all_ended 9-12
        replay
        check '.outcome == "ended" and .completed_ranks == 2'
    done
    profile auto --trace -- mpirun.mpich -n 2 ./app unseen
    replay
    check '.replay.fidelity == "poor"'
}

@test "the index that Fortran's MPI_Waitany gives is understood on both MPIs" {
    for mpi in openmpi mpich; do
        CC=mpifort.$mpi build app mpi_waitany.f90 -w
        profile auto --trace -- mpirun.$mpi -n 1 ./app
        is "$(table transfers 3,12 | sort -t, -k2n | cut -d, -f1 | xargs)" "2 3 1"
        all_ended 9-12
    done
}

@test "a trace holds the calls and bytes that are counted, from Fortran and from threads too" {
    local mpi program
    for program in openmpi:mpi_calls.c mpich:mpi_calls.c openmpi:mpi_calls.F90 mpich:mpi_calls.F90; do
        mpi=${program%:*}
        if [[ $program == *.c ]]; then CC=mpicc.$mpi build app mpi_calls.c; else CC=mpifort.$mpi build app mpi_calls.F90 -DF08 -ffree-line-length-none -w; fi
        profile auto --trace -- "mpirun.$mpi" -n 3 ./app
        check "undegraded and .trace.calls == ([.mpi.calls[].count] | add)
            and ([.mpi.matrix[].bytes] | add) == $(table transfers 4 | jq -s add)"
        all_ended 11,12
        replay
    done
}

@test "HPCC passes its own checks under firn, and is replayed to its end" {
    echo Total=4 >hpccmemf.txt
    profile auto --trace -- mpirun.openmpi -n 2 hpcc
    grep -q '^Success=1' hpccoutf.txt
    lacks "$(<hpccoutf.txt)" FAILED
    check '(.mpi.calls | length) > 15 and (degraded("mpi-partial") | not)'
    replay
    check '.outcome == "ended" and .replay.unfaithful_calls > 0'
}

@test "a sweep gives a curve; a replay can be compared, shared out, and made from its export" {
    unpack link
    cp -r link/*/run run
    analyse run --resolve
    firn simulate run -o swept --bandwidth 1GB/s,2GB/s,4GB/s --latency 0 --json >report.json
    check '[.sweep[].value] == ["1GB/s", "2GB/s", "4GB/s"] and .sweep[0].last_node_seconds == .last_node_seconds'
    check '[.sweep[].last_node_seconds] | (.[0] - .[1]) / (300 * 2 * 262144 / 2e9) | near(1; 0.1)'
    local time
    time=$(jq '.last_node_seconds * 1e6' report.json)
    mpirun.openmpi -n 2 firn simulate run --bandwidth 1GB/s --latency 0 --json | tr -d '\r' >report.json
    lasts "$time"
    firn export run --format chakra -o traces
    firn simulate traces --json --bandwidth 1GB/s --latency 0 --set CommCollectiveSynchronization=false --set AllReduceAlgorithm=halving-doubling >report.json
    lasts "$time"
    firn compare run swept --json >report.json
    check ".new.simulated and .warnings == [] and (.ranks | length == 2) and (.seconds.new * 1e6 | near($time; 0.002))"
    run firn simulate run --bandwidth 1GB/s,2GB/s --latency 1us,2us
    ((status == 2))
    run firn simulate run --latency 0,5us
    ((status == 2))
}

@test "on another network, the difference from the measured time is no error of the model" {
    cp -r "$ROOT/tests/runs/format-2-phases" run
    firn simulate run -o slow --no-records --json --latency 100ms >report.json
    check '.replay.text | contains("the predicted effect of `Latency`") and (contains("error") | not)'
}

@test "a ping-pong between two hosts gives the link for a prediction" {
    start_two_hosts
    on_both_hosts firn ping-pong --json >link.json
    cp link.json report.json
    check '.shared_memory == false and all(.sizes[]; .seconds > 0 and .both_ways_seconds > 0) and .send_seconds > 0 and .receive_seconds > 0'
    cp -r "$ROOT/tests/runs/format-1-parallel" run
    replay --link link.json
    check '.outcome == "ended" and (.replay.text | test("ping-pong") and (test("within one node") | not))'
}

@test "a replay says that ranks shared a node, also where they are no neighbours" {
    start_two_hosts
    build_halo
    on_alpha firn run -o run --trace -- "${ACROSS[@]}" --map-by node -H alpha:2,beta:1 -n 3 ./app 5 64
    is "$(table ranks 2 | xargs)" "alpha beta alpha"
    replay
    check 'any(.notes[].text; test("shared a node"))'
}

@test "the clocks of two nodes are aligned" {
    trace_skewed_hosts 50
    check '(.trace.link.shared_memory | not) and (.trace.span_seconds | at_most(4.9)) and (.trace.text | test("moved by up to (4.9|5.0)[0-9] s"))'
    table transfers 5,7 | awk -F, '$2 <= $1 { early++ } END { exit early || NR != 200 }'
}

@test "a full ring, a failed job and a missing link are named, and the job is left alone" {
    mpicc.mpich -O2 "$ROOT/bench/mpi_cost.c" -o busy
    profile auto --trace -- mpirun.mpich -n 1 sh -c 'pkill -STOP -P $PPID firn-agent; ./busy 60000; pkill -CONT -P $PPID firn-agent'
    check 'call("MPI_Send").count == 1200000 and any(.degradations[]; .reason | test("faster than the trace could be written"))'
    run replay
    contains "$output" "is not whole"
    CC=mpicc.mpich build app mpi_patterns.c
    rm -r run
    as_user mpirun.mpich -n 3 firn run -o run --trace --sampler timer -- ./app
    analyse run
    check '[.degradations[].name] == ["link-unmeasured"] and .trace.messages[0].ideal_ratio == null'
    run replay
    contains "$output" "--link FILE"
    replay --bandwidth 1GB/s
    truncate -s -5 run/collect/1.trace
    rm -r run/pivot
    analyse run
    check 'degraded("trace-incomplete")'
    profile auto --trace -- true
    check 'degraded("trace-incomplete") and .trace == null'
}
