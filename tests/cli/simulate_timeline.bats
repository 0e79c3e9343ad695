#!/usr/bin/env bats
# Replays of a GPU timeline, against the same job played through with other figures.
# shellcheck disable=SC2016

load helpers
load kineto

# predicts OPTION...: the last replay is within 1% of the job with these.
predicts() {
    traces other "$@"
    check ".replay.predicted_seconds.value / $(jq .seconds other.truth) | near(1; 0.01)"
}

@test "on its own network a timeline takes its measured time, with the waiting made anew" {
    imported --ranks 3 --late 1=4000 --item 1 --skew 3000
    replay
    check ".replay | .fidelity == \"faithful\" and .steps == 4 and all(.predicted_seconds, .measured_seconds; .value | near($(jq .seconds t.truth); 1e-6))"
    check '.collectives[0] | .algorithm == "measured" and (.mean_seconds | is(533e-6))'
    contains "$(replay --faster nothing=2 2>&1)" "is called 'nothing'"
    replay --faster at::native::gemm=2 --faster aten::mm=2 --faster Optimizer.step#SGD.step=2
    predicts --ranks 3 --late 1=4000 --item 1 --kernel 100
    replay --faster log=4
    predicts --ranks 3 --late 1=1000 --item 1
}

@test "the difference from the measured time is the effect of what the user has changed, if anything" {
    imported --ranks 2
    replay --set RecordsLimit=1GB
    check '.replay.text | contains("effect") | not'
    replay --bandwidth=1Gb/s,10Gb/s --ranks 4 --faster aten::mm=2
    check '.replay.text | contains("The difference is the predicted effect of `--faster`, `--ranks` and `Bandwidth`;")'
    echo 'SlowRanks = "0=2"' >slow.toml
    replay --config slow.toml
    check '.replay.text | contains("effect of `SlowRanks`;")'
}

@test "on another network it takes what the job would, whether the host runs ahead, waits or lags" {
    for habit in "--item 0" "--item 1" "--item 1 --gap 400" "--item 1 --form 2022"; do
        for pair in "10 0.5" "0.5 10"; do
            read -r measured wanted <<<"$pair"
            # shellcheck disable=SC2086
            imported --ranks 4 --bandwidth "$measured" $habit
            replay --bandwidth "${wanted}GB/s" --latency 0
            # shellcheck disable=SC2086
            predicts --ranks 4 --bandwidth "$wanted" $habit
        done
    done
}

@test "--ranks scales a data-parallel job, on the link that its collectives tell or on another" {
    imported --ranks 2 --bandwidth 0.5 --item 1
    replay --ranks 16
    predicts --ranks 16 --bandwidth 0.5 --item 1
    check '.ranks == 16'
    import t/node_4001*
    replay --ranks 8 --bandwidth 1GB/s --latency 0
    predicts --ranks 8 --bandwidth 1 --item 1
    replay --bandwidth 1GB/s,2GB/s
    check '.ranks == 2 and (.sweep | length == 2 and .[0].last_node_seconds > .[1].last_node_seconds)'
    exits 2 replay --ranks 0-3
}

@test "a job that is not data-parallel, or has no sizes, says why it cannot be scaled" {
    traces t --ranks 4
    sed -i 's/"Group size": 4/"Group size": 2/; s/\[0, 1, 2, 3\]/[0, 1]/' t/node_400[01]*
    sed -i 's/"Group size": 4/"Group size": 2/; s/\[0, 1, 2, 3\]/[2, 3]/' t/node_400[23]*
    import t
    contains "$(replay --ranks 8 2>&1)" "among a part of the ranks"
    replay --bandwidth 1GB/s
    check '.ranks == 4 and all(.collectives[]; .members == 2) and .quality == "estimated"'
    import t --ranks 0,2,3
    replay --bandwidth 1GB/s
    check '.replay.fidelity != "faithful" and .replay.predicted_seconds.value > .replay.measured_seconds.value'
    traces u --ranks 2 --form 2022
    sed -i 's/Input Dims/Other/' u/*
    import u
    check 'gap("record_shapes")'
    contains "$(replay --bandwidth 1GB/s 2>&1)" "record_shapes=True"
    replay
    check '.replay.fidelity == "faithful"'
}

@test "a root that is done before the others begin does not wait for them" {
    traces t --ranks 2 --late 1=9000 --item 1 --form 2022
    sed -i 's/ncclKernel_AllReduce/ncclKernel_Broadcast/; s/nccl:all_reduce/nccl:broadcast/' t/*
    edit t/node_4000* '(.traceEvents[] | select(.name | startswith("ncclKernel")).dur) = 50'
    import t
    replay
    check '.replay | .measured_seconds.value as $measured | .predicted_seconds.value | near($measured; $measured / 100)'
}

@test "profilers that start apart count once, even if the first collective lacks a member" {
    traces t --ranks 3 --late 2=9000 --item 1 --form 2022 --steps 1
    edit t/node_4002* '([.traceEvents[] | select(.name == "aten::copy_").ts] | min) as $from | del(.traceEvents[] | select(.ts < $from))'
    edit t/node_4001* '([.traceEvents[] | select(.name | startswith("ncclKernel")) | .ts + .dur] | min) as $from |
        del(.traceEvents[] | select(.ts < $from))'
    import t
    replay
    check '.replay | .measured_seconds.value as $measured | .predicted_seconds.value | near($measured; $measured / 100)'
}

@test "the Chakra export replays as the run does" {
    imported --ranks 4 --late 1=2000 --item 1
    firn export run --format chakra -o et
    is "$(cd et && echo *)" "t.0.et t.1.et t.2.et t.3.et"
    firn simulate et -o exported --bandwidth 1GB/s --latency 0 --json >report.json
    traces other --ranks 4 --late 1=2000 --item 1 --bandwidth 1
    check "(.last_node_seconds / $(jq .seconds other.truth) | near(1; 0.01)) and .degradations == [] and .notes == []"
}
