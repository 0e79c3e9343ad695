#!/usr/bin/env bats
# What the simulator reads: traces, settings, mappings and ASTRA-sim's files.
# shellcheck disable=SC2016

load helpers
load simulation

@test "real PyTorch traces run, with their quirks counted" {
    need_samples
    for rank in 0 1 2 3; do cp "$SAMPLES/pytorch_ddp.0.et" t.$rank.et; done
    simulate t
    check '.completed_ranks == 4 and ([.collectives[] | select(.type == "AllReduce") | .count * .bytes] | add) == 102228128'
    check '[.notes[].text] | (.[0] | test("^ranks 0-3: 14 collectives")) and (.[1] | test("1277 that name no node, 383 on the node itself"))'
    is "$(record chakra-completion-stats 9,10 | uniq)" 3643,343769.000
    # The last bucket's 9.7 MB cannot be summed before its gradients are there.
    check '.critical_path.communication_seconds.value | between(0.005; 0.05)'
    doubts not-modelled
    for family in auto collected; do
        simulate "$SAMPLES/pytorch_ddp" --set TraceFamily=$family
        check '.last_node_seconds | between(0.292828; 0.30)' # its stream's kernels take the former
        doubts not-modelled ranks-missing
    done
    simulate "$SAMPLES/pytorch_ddp_feeder" --set ReplayOnly=true # names no streams
    lasts 46140
    refused "AbortOnChakraWarning" t --set AbortOnChakraWarning=true
}

@test "Chakra's other samples run or are refused" {
    need_samples
    simulate "$SAMPLES/small_feeder"
    doubts not-modelled
    simulate "$SAMPLES/pytorch_host"
    is "$(record chakra-completion-stats 3,9)" 0.000,261
    for set in independent dependent; do
        simulate "$SAMPLES/generator/two_comp_nodes_$set"
        lasts 10
    done
    for form in et json; do
        simulate "$SAMPLES/generator/one_metadata_node_all_types.0.$form"
        diff <(jq -S '.nodes[0] | del(.s, .e, .r)' run/records/post-annotated/*) <(jq -sS '.[1]' "$SAMPLES"/generator/*.json)
    done
    refused "host trace" "$SAMPLES/pytorch_host_input.json.gz"
    refused "no comm_dst" "$SAMPLES/generator/one_comm_send_node"
    refused "several sets" "$SAMPLES"
}

@test "ASTRA-sim's samples give its times, less the 10 ns that it adds to a step" {
    need_samples
    local set ns
    ASTRA=$SAMPLES/astra_sim
    while read -r set ns; do
        firn simulate "$ASTRA/$set" --network-configuration "$ASTRA/Ring_8npus.yml" --set CommCollectiveSynchronization=false --json >report.json
        check ".last_node_seconds * 1e9 / $ns | near(1; 0.005)"
    done <<<$'all_reduce 41324\nall_gather 140297\nreduce_scatter 20667'
    simulate "$ASTRA/all_to_all" --topology full --bandwidth 50GiB/s --latency 500ns
    lasts 2.941
    simulate "$ASTRA/custom_allreduce" --network-configuration "$ASTRA/hgx_h100_16gpu.yml" --system-configuration "$ASTRA/HGX-H100-validated.json"
    check '.transfers == 112 and .sent_bytes == 14680064'
    doubts ranks-missing
    simulate "$ASTRA/all_reduce.0.json" --network-configuration "$ASTRA/HGX-H100-validated.yml"
    check '.ranks == 1 and .collectives[0].bytes == 1048576'
}

@test "a stream's kernels run one after another, and a measured trace needs no setting" {
    local key kernel
    for key in stream tid; do
        kernel="comp(1000) + {$key: 7}"
        nodes "comp(10) + {is_cpu_op: true, $key: 7}, ($kernel, $kernel, $kernel, comp(2500) + {$key: 8}) + after([0])"
        simulate t
        lasts 3010
        doubts
    done
    simulate t --set TraceFamily=synthesized
    lasts 5510
    # A collective holds its stream, whichever group it is of.
    kernel='coll("ALL_GATHER"; 8000) + {stream: 3}, comp(5) + {stream: 3}, comp(12) + {stream: 4}'
    nodes "$kernel" "$kernel"
    simulate t
    lasts 15
    # PyTorch's process group lets it wait for the kernel before, whether or not the trace says so.
    kernel='comp(7) + {stream: 7}, comp(1) + {name: "c10d::allgather_", is_cpu_op: true}, coll("ALL_GATHER"; 8000) + {stream: 3} + after([1])'
    nodes "$kernel" "$kernel"
    simulate t
    lasts 17
    doubts not-modelled
    nodes "$kernel, comp(2) + {stream: 7} + after([2])" "$kernel, comp(2) + {stream: 7} + after([2])"
    simulate t
    lasts 13
    doubts
    nodes '{node_type: "comm_send_node", comm_size: 8, runtime: 9, rf_id: 1}'
    simulate t
    lasts 9
    doubts not-modelled
}

@test "the members of an all-to-all may have sizes of their own, and one for each peer" {
    nodes 'coll("ALL_TO_ALL"; 3000)' 'coll("ALL_TO_ALL"; 30000)' 'coll("ALL_TO_ALL"; 0)'
    simulate t
    lasts 22
    check '[.by_rank[] | .sent_bytes, .received_bytes] == [2000, 10000, 20000, 1000, 0, 11000]'
    doubts not-modelled
    mv report.json alone.json
    rm -r run
    mpirun.mpich -n 3 firn simulate t -o run --json --set Bandwidth=1GB/s --set CommCollectiveSynchronization=false >report.json
    check '[.collectives, .by_rank] == ($alone[0] | [.collectives, .by_rank])' --slurpfile alone alone.json
    nodes 'coll("ALL_TO_ALL"; 0) + {comm_sizes: [5, 0, 9000]}' 'coll("ALL_TO_ALL"; 0) + {comm_sizes: [100, 0, 1000]}' 'coll("ALL_TO_ALL"; 0) + {comm_sizes: [0, 0, 0]}'
    simulate t
    lasts 12
    check '[.by_rank[].received_bytes] == [100, 0, 10000] and .collectives[0].ideal_ratio == null'
    doubts
    simulate t --set AllToAllAlgorithm=ring
    check '.sent_bytes == 10100'
    nodes 'coll("ALL_TO_ALL"; 8) + {comm_sizes: [8]}' 'coll("ALL_TO_ALL"; 8)'
    refused "its comm_sizes has 1 entries; give one for each of the 2 members" t
    nodes 'coll("ALL_TO_ALL"; 8) + {comm_sizes: [0, 5, 70]}' 'coll("ALL_TO_ALL"; 8) + {comm_sizes: [3, 0, 70]}'
    refused "its comm_sizes has 3 entries" t
    echo '{"0": [0, 7, 1]}' >groups.json
    refused "its comm_sizes has 3 entries" t --comm-group-configuration groups.json
    echo '{"0": [0, 1, 7]}' >groups.json
    simulate t --comm-group-configuration groups.json
    check '.sent_bytes == 8'
}

@test "missing ranks, silent groups and what is not modelled lower the quality by name" {
    traces collective --ranks 4
    simulate t '--comm-group-configuration="empty"'
    doubts
    echo '{"1": [0, 1], "2": [2, 3]}' >groups.json
    simulate t --comm-group-configuration groups.json
    doubts groups-silent
    printf 'topology: [ Ring ]\nnpus_count: [ 8 ]\nbandwidth: [ 50 ]\nlatency: [ 1 ]\n' >network.yml
    echo '{"endpoint-delay": 5000, "boost-mode": 0}' >system.json
    simulate t --network-configuration network.yml --system-configuration system.json
    doubts not-modelled ranks-missing
    check '(.degradations[].reason | select(test("endpoint-delay")) | test("boost") | not) and (.critical_path.compute_seconds.reason | test("ranks-missing"))'
    firn report run | grep -q 'doubtful: `ranks-missing`'
    traces collective --ranks 8 --group-size 4 --inline-groups
    simulate t
    doubts groups-silent
    rm t.[2-7].et
    simulate t
    doubts ranks-missing
    check '.collectives[0].members == 2 and (.notes[0].text | test("has 4 members, of which only 2"))'
}

@test "a trace gives the same in every form, and as people save it" {
    traces training --ranks 4 --group-size 2 --inline-groups --jitter 0.3
    simulate t
    local time
    time=$(jq '.last_node_seconds * 1e6' report.json)
    mkdir zipped jsonized
    for rank in 0 1 2 3; do
        gzip <t.$rank.et >zipped/t.$rank.et.gz
        jq '{version: "1"}, (.nodes[] | select(.type | test("SEND|RECV") | not) | del(.s, .e, .r))' run/records/post-annotated/t.$rank.json |
            sed 's/$/\r/' | iconv -t UTF-16 >jsonized/t.$rank.json
    done
    gunzip zipped/t.[01].et.gz
    for set in zipped jsonized/ zipped/t.2.et.gz; do
        simulate $set
        lasts "$time"
    done
    rm t.*
    echo '{"workload_graph": [{"Id": 9, "NodeType": 4, "runtime": 3, "data_deps": [2, 2, 77]}, {"Id": 2, "NodeType": 2, "runtime": 4, "ctrlDeps": [9, 2]}]}' >t.0.json
    simulate t
    lasts 7
    check '.notes[0].text == "rank 0: dependencies were dropped: 1 that name no node, 1 on the node itself, 1 repeated, 1 other ctrl_deps, as they form cycles"'
}

@test "no work is lost silently: fractions of microseconds, a missing header, unknown types, idle settings" {
    nodes 'comp(0.4), comp(0.4) + after([0]), {NodeType: 12, runtime: 5}'
    simulate t --set ScalingFactor=0.5 --set Oversubscription=2
    lasts 0.8
    check '[.notes[].text] | (.[0] | test("no type that firn knows")) and (.[1] | test("without a fat tree")) and (.[2] | test("Scaling=true"))'
    echo '{"type": "COMP_NODE", "durationMicros": "100", "attr": []} {"id": "1", "type": "COMP_NODE", "durationMicros": "5", "dataDeps": ["0"]}' >t.0.json
    simulate t
    lasts 105
    nodes 'coll("ALL_GATHER"; 1000)' 'coll("ALL_GATHER"; 1000), comp(10)'
    simulate t --set Scaling=true --set ScalingFactor=0.5 --slow-rank '0 - 1=2'
    lasts 10
    is "$(record chakra-comm-collective-stats 3),$(record chakra-perf 11 | uniq)" 1000,500
}

@test "a duration below a microsecond counts as one in the warnings" {
    nodes 'comp(0.4) + {num_ops: 8}'
    simulate t --set AbortOnChakraWarning=true
    lasts 0.4
    nodes '{NodeType: 12, runtime: 0.4}'
    simulate t
    check '.notes[0].text | test("no type that firn knows")'
}

@test "a trace's numbers may be texts or reals, and other text is not taken for one" {
    local roofline=(--set RooflineEnabled=true --set PeakTflops=1 --set MemoryBandwidth=1GB/s)
    nodes 'comp("2.5") + {is_cpu_op: "True"}, comp(1) + {num_ops: "4e6", tensor_size: "1000.0"} + after(["0"])'
    simulate t "${roofline[@]}"
    lasts 6.5
    check '.notes == []'
    for text in 4,000,000 4.000 NaN; do
        nodes "comp(1) + {num_ops: \"$text\", tensor_size: 1000}"
        simulate t "${roofline[@]}"
        check '.notes[0].text | test("1 attributes .* no plain number")'
    done
    nodes 'comp(1) + {attr: [{name: "tensor_size", doubleVal: "n/a"}]}'
    refused "'attr' that Chakra does not allow" t
    echo '[{"type": 7, "comm_type": 0, "comm_size": 8, "pg_name": 7.0}]' >t.0.json
    echo '{"7": [0]}' >groups.json
    simulate t --comm-group-configuration groups.json
    is "$(record chakra-comm-collective-stats 4)" 7
}

@test "a long list of slow ranks is read to its end" {
    nodes 'comp(10)' 'comp(10)'
    simulate t --slow-rank "$(printf '0=1,%.0s' {1..1100})1=3"
    lasts 30
    simulate t --set "SlowRanks=$(printf '0=1,%.0s' {1..1100})1=3"
    lasts 30
}

@test "a faulty trace is refused, with its file and its node" {
    nodes 'comp(1) + after([2]), comp(1) + after([0]), comp(1) + after([1])'
    refused "t.0.json: its data_deps form a cycle, in which each node waits for the next: 2 -> 1 -> 0 -> 2" t
    nodes 'comp(1), comp(1) + {id: 0}'
    refused "two nodes have the id 0" t
    nodes 'send(1; -1) + {name: "\u001b[2J"}' ''
    refused 'node 0 `\x1b[2J`: its comm_size is -1' t
    nodes 'send(2; 1)' ''
    refused "its comm_dst is 2, but the set has the ranks 0 to 1" t
    nodes 'coll("GATHER"; 1)' ''
    refused "node 0 of rank 0 (Gather, 1 bytes, root 0), but rank 1 has no node for it" t
    nodes 'coll("GATHER"; 1) + {pg_name: "tp"}'
    refused "process group 'tp' is not declared" t
    nodes 'comp(1e14)'
    refused "limit of 53 days" t
    traces collective --ranks 3
    refused "needs a power of two" t --set AllReduceAlgorithm=halving-doubling
    refused "NumOfChakraFiles is 4" t --set NumOfChakraFiles=4
    truncate -s -3 t.2.et
    refused "t.2.et: the frame at offset 8 is cut short" t
    gzip <t.1.et | head -c 30 >t.2.et
    refused "gzip data is cut short" t
    printf '\2\10\1' >t.2.et
    refused "before October 2023" t
    rm t.1.et
    refused "t.1.et' is missing" t
    refused "no traces at 'absent'" absent
}

@test "a collective outside its rank's group only takes its time, and a group's name stays text" {
    local part='coll("ALL_REDUCE"; 8) + {pg_name: "=1,\"x", runtime: 40}'
    nodes "$part" "$part" "$part"
    echo '{"=1,\"x": [2, 0]}' >groups.json
    simulate t --comm-group-configuration groups.json
    lasts 40
    check '.notes[0].text | test("^rank 1: 1 collectives belong to a group that the rank is not in")'
    contains "$(record chakra-comm-collective-stats)" ",\"'=1,\"\"x\",2,"
}

@test "settings, mappings and ASTRA-sim's files are checked before the run" {
    nodes 'send(1; 1000)' 'recv(0; 1000)'
    for flag in Latency=1 bandwidth=400 Topology=star Scaling=maybe ScalingFactor=1.5 ScaleUpMaxPayloadSize=0 Latancy=1us Tiers; do
        run firn simulate t --set $flag
        ((status == 2))
    done
    printf '\xef\xbb\xbf[SimulationParameters]\r\nlatency = "3us"\r\nLatancy = 1\r\n' >config.toml
    simulate t --config config.toml
    lasts 7
    check '.notes[0].text | test("line 3: .* the nearest is .Latency")'
    echo 'ProfilingInterval = 0' >config.toml
    refused "config.toml: line 1: ProfilingInterval: '0' is not from" t --config config.toml
    printf 'Rank;Server\r\n"0";"3"\r\n\r\n1;0;;\r\n' | iconv -t UTF-16 >mapping
    simulate t --mapping mapping
    check '[.by_rank[].server] == [3, 0]'
    local lines words
    while IFS='|' read -r lines words; do
        printf '%b' "$lines" >mapping
        refused "mapping: $words" t --mapping mapping
    done <<'END'
0 1\n1 1|line 2: server 1 is that of rank 0
0 1\n0 2|line 2: rank 0 has a server
server,rank\n0 1\n1 0|line 1: the rank must be the first
host,rank\n0 1\n1 0|line 1: the rank must be the first
0;1;4;0\n1;2\n@\n4;3.600;200;50|line 4: '3.600' may be 3.6 or 3600
N/A,1\n1 0|line 1: 'N/A' is no number
0 1|rank 1 has no line
0 1 4 0\n1 -2|line 2: '-2' is no number
0 1 4 0\n1 2|group 4 is not described
0 1 4 0\n1 2\n@\n4 0 1 1|line 4: write 'groupId
END
    printf 'topology: [ Ring ]\nnpus_count: [ 2 ]\nbandwidth: [ 50,0 ]\nlatency: [ 1 ]\n' >network.yml
    refused "network.yml: line 3: bandwidth '0'" t --network-configuration network.yml
    echo '{"all-reduce-implementation-custom": ["x"]}' >system.json
    refused "algorithms as traces" t --system-configuration system.json
    echo '{"memory-type": "PER_NODE_MEMORY_EXPANSION"}' >memory.json
    refused "NO_MEMORY_EXPANSION" t --remote-memory-configuration memory.json
    echo '{"reduce-scatter-implementation": ["halvingDoubling"], "all-to-all-implementation": ["direct4"]}' >system.json
    simulate t --system-configuration system.json
    check '[.settings[] | select(.origin == "system.json").value] == ["interleaved", "halving"]'
}

@test "bombs and huge files are refused by name, under a cap on memory" {
    [[ -z ${FIRN_BUILD-} ]] || skip "the sanitizers need more address space"
    traces collective --ranks 2
    truncate -s 1900M huge
    printf 'a.%.0s' {1..50000} >deep.toml
    ulimit -v 1000000
    refused "'huge' is larger than the limit of 16" t --network-configuration huge
    refused "'huge' is larger than the limit of 256" t --system-configuration huge
    refused "'huge' is larger than the limit of 256" t --mapping huge
    refused "deep.toml: it has more than the limit" t --config deep.toml
    mv huge t.1.et
    refused "a quarter of 'ulimit -v'" t
    head -c 200M /dev/zero | gzip >t.1.et
    refused "for a gzip file of its size" t
}
