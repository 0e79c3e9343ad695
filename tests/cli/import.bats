#!/usr/bin/env bats
# firn import: reading PyTorch's traces, and what the report makes of them.
# shellcheck disable=SC2016

load helpers
load kineto
CASES=$ROOT/../shared/cases/kineto

refused() {
    run -1 --separate-stderr firn import -o refused "${@:2}"
    # shellcheck disable=SC2154
    contains "$stderr" "$1"
    [[ ! -e refused ]]
}

@test "every form of trace gives the true split, its operators and its Python lines" {
    for form in 2021 2022 2024 epoch; do
        imported --form $form --ranks 3 --late 2=3000 --item 500 --gzip
        has_truth t.truth
        check '.gpu.kernels[] | select(.label == "at::native::gemm") | .count == 120 and .kind == "compute" and
            (.launched_by | map([.operator, .function, .file, .line, .count]) == [["aten::addmm", "forward", "model.py", 12, 120]])'
        check '[.gpu.collectives[] | [.name, .position, .count, .bytes]] == [["AllReduce", 0, 4, 4e6], ["AllReduce", 1, 4, 1e6]]'
        check '.gpu.collectives[0] | .late_rank == 2 and .late_count == 4 and (.transfer_seconds.value | is(4 * 533e-6)) and
            (.bus_bandwidth.value | near(1e10; 1e7)) and .wait_seconds.quality == "measured"'
        check '.gpu.ranks[] | (.span_seconds.value as $span | [.steps[].span_seconds.value] | length == 4 and (add | is($span))) and
            (.idle_seconds.value as $idle | .idle_causes | add | is($idle))'
        check '.run.imported and .run.exit_code == null and .run.cpu_seconds.value == null and .cpu_trace == null and undegraded'
    done
}

@test "the public traces give their exact figures, and DLRM its late ranks" {
    [[ -d $CASES ]] || skip "the public traces are not here"
    local name rank span idle compute rest overlap rows=0
    while read -r name rank span idle compute rest overlap; do
        [[ -e $name ]] || firn import -q "$CASES/$name" -o "$name"
        analyse "$name"
        # That row counts a kernel without `nccl` in its name as compute.
        check '([.gpu.kernels[] | select(.kind == "communication" and (.name | contains("nccl") | not)).seconds.value] | add // 0) as $other |
            .gpu.ranks[] | select(.rank == '"$rank"') | (.span_seconds.value | is('"$span"'e-6)) and (.idle_seconds.value | is('"$idle"'e-6)) and
            (.compute_seconds.value + $other | is('"$compute"'e-6)) and
            (.exposed_communication_seconds.value + .exposed_copy_seconds.value - $other | is('"$rest"'e-6)) and
            (.overlap.value | '"$([[ $overlap == - ]] && echo '. == null' || echo "near($overlap / 100; 5e-5)"))"
        ((++rows))
    done < <(awk '/^## / { name = $2; sub("/", "", name) } /^\| exact/ { print name, $4, $6, $8, $10, $12, $14 }' "$CASES/README.md")
    ((rows >= 14))
    analyse dlrm-8xV100
    check '[.gpu.collectives[].late_rank] == [7, 7, 7, 7, 7, 5, 5, 4] and (.findings[0].text | startswith("Rank 7 holds"))'
    ln -s dlrm-8xV100 run
    replay --gpus-per-node 8 --scale-up-bandwidth 150GB/s
    check '.replay | .measured_seconds.value as $measured | (.predicted_seconds.value | near($measured; $measured / 10) and near(0.014455; 0.00145))'
}

@test "each cause of idling is named first, with its place and a gain that its cure gives" {
    local cause place options cured
    while IFS='|' read -r cause place options cured; do
        # shellcheck disable=SC2086
        imported $options && traces cured $options $cured
        check ".findings[0] | .cause == \"$cause\" and .function == $place and (.expected_gain_seconds as {\$low, \$high} |
            $(jq .seconds t.truth) - $(jq .seconds cured.truth) | between(\$low; \$high * 1.1))"
    done <<'END'
input-stall|"fetch"|--input 20000 --steps 20|--input 20
launch-bound|"forward"|--kernel 5 --gap 80|--gap 10
synchronisation|"read_loss"|--item 3000 --steps 20|--item 0
host-bound|"log"|--late 0=20000 --steps 20|--late 0=0
exposed-copies|null|--copy 9000 --item 1|--copy 20
communication|null|--ranks 2 --bandwidth 0.5|--bandwidth 10
END
    imported --ranks 4 --late 2=9000 --item 1
    check '.findings[0] | .cause == "rank-imbalance" and .function == "log" and (.text | startswith("Rank 2 holds"))'
    imported --ranks 2 --bandwidth 100
    check '[.findings[].cause] == [null] and (.findings[0].text | contains("at::native::gemm_backward"))'
}

@test "a clock that is off, or a trace that lacks its first collectives, does not change who is late" {
    imported --ranks 3 --late 0=3000 --item 1
    ask .gpu.collectives >aligned
    for skew in 700 -40000 5000000; do
        imported --ranks 3 --late 0=3000 --item 1 --skew $skew
        ask .gpu.collectives | diff aligned -
        check 'gap("clocks differ")'
    done
    traces u --ranks 2 --late 1=3000 --item 1 --form 2022 --steps 6
    jq '([.traceEvents[] | select(.name == "ProfilerStep#2").ts][0]) as $from | .traceEvents |= map(select(.ts >= $from))' u/node_4001* >cut.json
    import u/node_4000* cut.json
    check '[.gpu.collectives[] | select(.position == 0) | [.count, .late_rank]] == [[2, null], [4, 1]] and gap("could not be paired")'
}

@test "a collective that one rank lacks, or whose launch it lacks, leaves the others paired" {
    local third='([.traceEvents[] | select(.name | startswith("ncclKernel"))] | sort_by(.ts)[2].args.correlation) as $id'
    traces t --ranks 4 --late 2=3000 --item 1 --form 2022
    edit t/node_4001* "$third"' | del(.traceEvents[] | select(.cat == "cuda_runtime" and .args.correlation == $id))'
    edit t/node_4003* "$third"' | del(.traceEvents[] | select(.args.correlation == $id))'
    import t
    check '[.gpu.collectives[] | select(.position == 0) | [.name, .count, .late_rank, .late_count]] == [["AllReduce", 4, 2, 4]]'
    check '[.gpu.collectives[].count] | add == 8'
    replay
    check ".replay.predicted_seconds.value | near($(jq .seconds t.truth); 1e-4)"
}

@test "gloo's members that end far apart on a busy host, or lack the last call, stay paired" {
    # gloo RANK CLOCK CALLS LATE_ENDS: three steps of two overlapping AllReduces; rank 1 is 2 s late.
    gloo() {
        jq -n --argjson rank "$1" --argjson clock "$2" --argjson calls "$3" --argjson late "$4" '
            [(range(3) | {name: "ProfilerStep#\(.)", tid: 1, ts: (2.2e6 * .), dur: 2.2e6},
                {name: "aten::mm", tid: 1, ts: (2.2e6 * . + 2.1e6), dur: 9e4}),
             (range($calls) | {name: "gloo:all_reduce", tid: (2 + . % 2), dur: (2e6 * (1 - $rank) + 1000 + $late[.]),
                ts: (2.2e6 * (. / 2 | floor) + 2e4 * (. % 2) + 2e6 * $rank)})] |
            map(.ts += $clock | . + {ph: "X", pid: "CPU functions", args: {}})' >"trace.$1.json"
    }
    for clock in 100 70000; do
        for calls in 6 5; do
            gloo 0 100 6 '[19000, 18000, 2000, 19000, 20000, 19000]'
            gloo 1 $clock $calls '[0, 0, 0, 0, 0, 0]'
            import trace.?.json
            check "[.cpu_trace.collectives[] | select(.late_rank == 1).count] | add == $calls"
            check '.cpu_trace.ranks[0].exposed_waiting_seconds | near(6; 0.1)'
        done
    done
}

@test "groups that an old trace does not name are told apart by their ends" {
    traces t --ranks 2 --late 1=3000 --item 1 --form 2022
    traces u --ranks 2 --late 0=1700 --item 1 --form 2022
    for rank in 0 1; do
        edit t/node_400$rank* '.distributedInfo += {world_size: 4, pg_config: [{pg_size: 4}, {pg_size: 2}]}'
        edit u/node_400$rank* '.distributedInfo += {rank: (.distributedInfo.rank + 2), world_size: 4, pg_config: [{pg_size: 2}]}'
    done
    import t u
    check '[.gpu.ranks[] | [.late_count, .clock_offset_seconds]] == [[0, 0], [8, 0], [8, 0], [0, 0]]'
    check 'all(.gpu.collectives[]; .ranks == 2 and .wait_seconds.quality == "estimated" and (.bus_bandwidth.value | is(1e10)))'
}

@test "a kernel communicates by a word of its name, and a phase without operators has no idling to explain" {
    traces t --form 2022
    sed -i 's/at::native::gemm</small_reduce_kernel</; s/at::native::update/vllm::oneShotAllReduceKernel/' t/*
    import t
    check '[.gpu.kernels[] | select(.kind == "communication").label] == ["vllm::oneShotAllReduceKernel"]'
    edit t/* 'del(.traceEvents[] | select(.args.stream or .cat == "cuda_runtime"))'
    import t
    analyse run --phase 'enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__'
    check '.cpu_trace.mean.span_seconds.value < 2e-4 and all(.findings[]; .cause != "host-bound")'
}

@test "some of the ranks can be imported or selected, and the report says what that hides" {
    imported --ranks 4 --late 2=3000 --item 1
    is "$(grep -o 'GPU [0-9], stream [0-9]*' run/report.html | cut -d' ' -f4 | xargs)" "7 20 22 7 20 22 7 20 22 7 20 22"
    analyse run --ranks 1
    check '[.gpu.ranks[].rank] == [1] and (.gpu.collectives[0] | .late_rank == 2 and .wait_seconds.quality == "measured")'
    import t --ranks 1,2
    check '[.gpu.ranks[].rank] == [1, 2] and .gpu.collectives[0].wait_seconds.quality == "estimated" and gap("Only 2 of 4")'
    import t/node_4003*
    check '.gpu.ranks[0].rank == 3 and (.gpu.collectives[0] | .late_rank == null and .wait_seconds.value == null and .transfer_seconds.quality == "estimated")'
    refused "none of the 4 traces is of the ranks 9" t --ranks 9
}

@test "a step, an annotation or a range of time is selected by what the host issued in it" {
    imported --ranks 2
    local step
    step=$(ask '.gpu.ranks[0].steps[2].span_seconds.value')
    analyse run --phase ProfilerStep#2
    check ".gpu.ranks[0] | (.span_seconds.value | is($step)) and [.steps[].name] == [\"ProfilerStep#2\"]"
    check '[.gpu.kernels[].count] == [40, 20, 4, 2, 2] and [.gpu.collectives[].count] == [1, 1]'
    analyse run --phase Optimizer.step#SGD.step
    check '[.gpu.kernels[] | [.label, .count]] == [["at::native::update", 8]]'
    analyse run --from 5ms --to 7ms
    check '.gpu.ranks[].span_seconds.value | is(0.002)'
}

@test "the cycles of one profiler join, without the time between them" {
    traces t --ranks 2
    traces t --ranks 2 --start 60000000
    import t
    check ".gpu.ranks[] | (.steps | length == 8) and (.span_seconds.value | near(2 * $(jq .seconds t.truth); 1e-4))"
    check 'gap("several cycles") and [.gpu.collectives[].count] == [8, 8]'
    traces u --ranks 2 --late 1=3000 --item 1 --skew 5000000
    traces u --ranks 2 --late 1=3000 --item 1 --skew 5000000 --start 60000000
    import u
    check "all(.gpu.ranks[]; .span_seconds.value | near(2 * $(jq .seconds u.truth); 0.004))"
    check '.gpu.collectives[0] | .count == 8 and .late_rank == 1 and .late_count == 8'
}

@test "a trace gives the same however it was saved, and PyTorch's own slips do no harm" {
    traces t --form 2022
    mv t/*.json plain.json
    { printf '\xef\xbb\xbf'; sed 's/$/\r/' plain.json; } >windows.json
    jq -S --tab . plain.json >sorted.json
    jq -c .traceEvents plain.json >bare.json
    sed 's/"bytes": 4096/&, "memory bandwidth (GB\/s)": inf, "occupancy": N\/A/; s/"trace.json"/"C:\\Users\\trace.json"/' plain.json >slips.json
    sed -E 's/"ts": 1([0-9]+)/"ts": 1.\1e15/' plain.json >exponents.json
    gzip <plain.json >packed.json
    for file in *.json; do
        import "$file"
        has_truth t.truth
    done
    sed '2i{"ph": "X", "cat": "kernel", "name": "lost", "pid": 0, "tid": 7, "ts": 0, "dur": 5},' plain.json >zero
    import zero
    check "degraded(\"gpu-trace-incomplete\") and (.gpu.ranks[0].span_seconds.value | is($(jq '.ranks[0].span_seconds' t.truth)))"
}

@test "a cut, foreign or oversize file is refused with its name, its place and a remedy" {
    traces t --ranks 2
    local good=(t/*)
    head -c 30000 "${good[0]}" >cut.json
    refused "'cut.json' is cut short after 30000 bytes" cut.json
    gzip <"${good[0]}" | head -c -4 >cut.json.gz
    refused "'cut.json.gz': its gzip data is cut short" cut.json.gz
    sed '40s/"name":/"name"/' "${good[0]}" >damaged.json
    refused "'damaged.json', at byte $(($(head -39 "${good[0]}" | wc -c) + $(sed -n '40s/"name":.*/"name" /p' "${good[0]}" | wc -c) - 1)): a colon" damaged.json
    cat "${good[@]}" >two.json
    refused "more follows the trace" two.json
    : >empty.json
    refused "'empty.json' is empty" empty.json
    refused "it is not JSON" "$PROGRAMS/train.py"
    iconv -t UTF-16 "${good[0]}" >wide.json
    refused "save it as UTF-8" wide.json
    echo '{"traceEvents": [{"ph": "X", "cat": "v8", "name": "compile", "ts": 1, "dur": 2}]}' >chrome.json
    refused "none of its events is an operator" chrome.json
    echo '{"schema": "1.1.1", "nodes": []}' >t/host.0.json
    refused "execution trace" t/host.0.json
    contains "$(import t 2>&1)" "passed over"
    truncate -s 20G huge.json
    refused "larger than the limit of 16.0 GiB" huge.json
    { echo '{"traceEvents": [{"name": "'; head -c 80M /dev/zero | tr '\0' a; } | gzip -1 >bomb.json.gz
    refused "longer than the limit" bomb.json.gz
    refused "No such file" missing.json
    refused "both of rank 0" "${good[0]}" "${good[0]}"
    traces other --ranks 3
    refused "different jobs" "${good[0]}" other/node_4001*
    traces later --ranks 2 --start 9000000000
    refused "not recorded at the same time" "${good[0]}" later/node_4001*
    cp cut.json t
    refused "cut short" t
}

@test "compare holds steps and kernels side by side, however many steps each trace has" {
    traces base --ranks 2 --steps 3 --item 1
    traces new --ranks 2 --steps 6 --item 1 --kernel 300
    firn import -q base -o a
    as_user firn import -q new -o b
    firn compare a b --json >report.json
    check '.totals[0].name == "time of a step" and (.seconds.change | near(0.47; 0.03)) and .warnings == []'
    check '.kernels[0] | .name == "at::native::gemm_backward" and (.new - .base | near(0.002; 1e-5))'
    exits 3 firn compare a b --fail-above 10
    firn compare a a --fail-above 1
}

@test "the Perfetto export has each kernel on its stream, with an arrow from its launch, and names stay text" {
    traces t --ranks 2 --skew 5000 --gpu '<b>\e[31m'
    sed -i 's/at::native::update/=\\u001b[31m\\"<script>/' t/*
    import t
    lacks "$(cat summary)" $'\e'
    firn export run --format perfetto >report.json
    check '[.traceEvents[] | select(.cat == "kernel" or .cat == "copy")] | length == 2 * 4 * 34'
    check '[.traceEvents[] | select(.ph == "f")] | length == 2 * 4 * 34'
    check '[.traceEvents[] | select(.name == "thread_name").args.name] | index("GPU 1, stream 20") and index("thread 4001")'
    check '[.traceEvents[] | select(.name | startswith("ncclKernel")) | .ts + .dur | round] | unique | length == 8'
    firn export run --format perfetto --phase ProfilerStep#1 --ranks 0 >report.json
    check '[.traceEvents[] | select(.cat == "kernel" or .cat == "copy")] | length == 34'
}
