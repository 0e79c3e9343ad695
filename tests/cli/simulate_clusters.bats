#!/usr/bin/env bats
# The simulator on GPU clusters: NCCL's collectives, fabrics and cards, and networks of several dimensions.
# shellcheck disable=SC2016

load helpers
load simulation

# h100 ARGUMENT...: nodes of eight, with 450 GB/s within and a card of 50 GB/s each.
h100() {
    simulate t --gpus-per-node 8 --bandwidth 400Gb/s "$@"
}

# moves_at BYTES GB_A_SECOND: the time is that of those bytes, and under 3% more for latency.
moves_at() {
    check ".last_node_seconds / ($1 / $2e9) | between(1; 1.03)"
}

@test "with the machines' public figures, AllReduce takes what nccl-tests has measured" {
    need_samples
    /usr/bin/python3 "$ROOT/tests/tools/against_nccl.py" "$SAMPLES/.." | jq -s 'map(select(.type == "all_reduce") | .error |= fabs)' >report.json
    check 'map(select(.bytes >= 1073741824).error) | length == 22 and (max | at_most(0.15)) and (add / length | at_most(0.10))'
    check 'map(.error) | sort | .[length / 2 | floor] | at_most(0.30)'
}

@test "in nodes, a large AllReduce goes through all cards, and a named ring through one" {
    traces collective --ranks 64 --size 8GiB
    local bytes=$((2 * 63 * 2 ** 33 / 64))
    h100
    moves_at $bytes 368 # 92% of eight cards
    check '.collectives[0] | .algorithm == "nccl-ring/simple" and (.ideal_ratio | between(1.08; 1.12))'
    check '[.links[] | select(.to == "switch-0").bytes] | length == 64 and min == max'
    doubts
    h100 --set AllReduceAlgorithm=ring
    moves_at $bytes 50
    check '(.collectives[0].ideal_ratio | near(8; 0.05)) and any(.findings[]; .kind == "collective")'
    h100 --slow-link server-11=2
    moves_at $bytes 184 # all wait for one halved card
}

@test "the form follows size and count, and switches reduce as they are told" {
    local ranks size algorithm options
    while read -r ranks size algorithm options; do
        traces collective --ranks "$ranks" --size "$size"
        # shellcheck disable=SC2086
        h100 --no-records $options
        check ".collectives[0] | .algorithm == \"$algorithm\" and .ideal_ratio > 1"
    done <<END
128 1KiB nccl-tree/ll
128 4GiB nccl-ring/simple
16 4GiB nccl-tree/nvls
8 1KiB nccl-ring/ll
8 4GiB hierarchical/nvls
8 4GiB nccl-ring/simple --set SwitchReduction=none
8 4GiB nccl-ring/simple --scale-up-bandwidth 300GB/s
8 4GiB hierarchical/nvls --scale-up-bandwidth 300GB/s --set SwitchReduction=scale-up
128 4GiB hierarchical/nvls/sharp --set SwitchReduction=both
END
    check '[.links[] | select(.to == "switch-0").bytes] | max * 0.92 / (4294967296 / 8) | near(1; 1e-6)'
}

@test "within one node, the ideal time is that of its links" {
    traces collective --ranks 8 --size 1GiB
    simulate t --gpus-per-node 8 --scale-up-bandwidth 3600Gb/s --set AllReduceAlgorithm=ring
    check '.collectives[0].ideal_ratio | between(1; 1.01)'
    mv report.json options.json
    { for rank in {0..7}; do echo "$rank $rank 0 0"; done; printf '@\n0 3600 200 50\n'; } >mapping
    simulate t --mapping mapping --set AllReduceAlgorithm=ring
    check '.last_node_seconds == $other[0].last_node_seconds' --slurpfile other options.json
    simulate t --mapping mapping --gpus-per-node 4
    check '(.network | test("groups of 8")) and (.notes[0].text | test("GpusPerNode has no effect"))'
    simulate t --mapping mapping --scale-up-bandwidth 100GB/s,200GB/s
    check '.sweep | map(.number) == [1e11, 2e11] and (.[0].last_node_seconds / .[1].last_node_seconds | near(2; 0.02))'
}

@test "every collective runs in nodes, also in uneven ones and among one GPU of each" {
    local type
    for type in all_reduce reduce all_gather gather scatter broadcast all_to_all reduce_scatter reduce_scatter_block barrier; do
        traces collective --ranks 12 --type $type --size 120MB
        for gpus in 1 4 8 16; do
            simulate t --gpus-per-node $gpus --bandwidth 400Gb/s --no-records
            check '.completed_ranks == 12 and (.collectives[0] | (.algorithm | test("nccl|hier")) and (.ideal_ratio // 1 | between(1; 2)))'
        done
    done
}

@test "collectives share a node's links evenly, and short jams at different places do not add up" {
    local rank list=() alone
    echo '{"a": [0, 1, 2, 3, 4, 5, 6, 7], "b": [8, 9, 10, 11, 12, 13, 14, 15]}' >groups.json
    for rank in {0..15}; do list[rank]="comp(500), coll(\"ALL_GATHER\"; 33554432) + {pg_name: \"$( ((rank < 8)) && echo a || echo b)\"} + after([0])"; done
    nodes "${list[@]}"
    h100 --comm-group-configuration groups.json
    alone=$(jq '.collectives[0].mean_seconds' report.json)
    nodes "${list[@]/%/, coll(\"ALL_REDUCE\"; 8589934592)}"
    h100 --comm-group-configuration groups.json
    check ".collectives[] | select(.type == \"AllGather\").mean_seconds / $alone | between(1.9; 2)"
    # Each card also carries 200 us of sends, at a time of its own.
    for rank in {0..15}; do
        list[rank]="coll(\"ALL_REDUCE\"; 1073741824), comp($((500 + 500 * rank))), send($((rank ^ 1)); 10000000) + after([1]), recv($((rank ^ 1)); 10000000)"
    done
    nodes "${list[@]}"
    simulate t --gpus-per-node 1 --bandwidth 400Gb/s
    # A connection meets two of those 16 jams; the rest is the launch and 30 hops of 14 us.
    check '.collectives[0] | (.mean_seconds - .ideal_seconds / 0.92) * 1e6 | near(2 * 200 + 8.4 + 30 * 14; 3)'
}

@test "advice counts groups that work side by side once, and compares a link with its like" {
    traces collective --ranks 32 --group-size 4 --size 4000 --iterations 3
    simulate t --comm-group-configuration t.groups.json
    check '.findings[] | select(.kind == "collective").gain_seconds.value * 1e6 | near(3 * 7 * 2; 0.01)' # six steps and an acknowledgment
    traces collective --ranks 64 --type all_to_all --size 256MiB
    h100 --no-records
    check 'all(.findings[]; .kind != "hot-link")'
    h100 --no-records --slow-link server-9:switch-0=3
    check 'any(.findings[]; .kind == "hot-link" and (.text | test("server-9")))'
    h100 --no-records --topology fat-tree --set Oversubscription=4 --set NicType=uet
    check 'any(.findings[]; .kind == "hot-link" and (.text | test("spine")))'
}

@test "on rails NCCL spares the spines, which a fat tree's racks do not" {
    for type in all_reduce all_to_all; do
        traces collective --ranks 64 --type $type --size 8GiB
        h100 --topology rail --set ServersPerRack=8 --set Oversubscription=8 --no-records
        check 'all(.links[]; .to | test("spine") | not) and (.collectives[0].ideal_ratio | between(1; 1.15))'
        h100 --topology fat-tree --set ServersPerRack=8 --set Oversubscription=8 --no-records
        check '.collectives[0].ideal_ratio > 7'
    done
    h100 --topology rail --set ServersPerRack=8 --set AllToAllAlgorithm=interleaved --no-records
    check 'any(.links[]; .to | test("spine"))'
    rm t.{60..63}.et
    h100 --topology rail --no-records
    check 'all(.links[].to; test("server-6[0-3]") | not) and (.notes[0].text | test("only 4 of 8 GPUs"))'
    refused "give --gpus-per-node" t --topology rail
}

@test "RoCE's pairs collide where UET and MRC spread over all routes" {
    local rank list=() card tiers
    for rank in {0..7}; do list[rank]="send($((rank + 8)); 100000)" list[rank + 8]="recv($rank; 100000)"; done
    nodes "${list[@]}"
    simulate t --topology fat-tree --set ServersPerRack=8 --latency 0
    check '.last_node_seconds >= 200e-6'
    is "$(record chakra-capable-hosts | head -1)" 0,true,RoCE
    for card in UET MRC; do
        simulate t --topology fat-tree --set ServersPerRack=8 --latency 0 --set NicType=$card
        lasts 100
        check '[.links[] | select(.from == "rack-0") | .bytes] == [range(8) | 100000]'
        is "$(record chakra-capable-hosts | head -1)" 0,true,$card
    done
    tiers=(--topology fat-tree --latency 0 --set NicType=uet --set ServersPerRack=4 --set Tiers=3 --set RacksPerPod=2)
    simulate t "${tiers[@]}" --slow-link spine-0=2 # a sixteenth of what joins the pods
    lasts '100 * 16 / 15'
    check '[.links[] | select(.to | test("spine")) | .bytes] | length == 8 and (max / min | near(2; 1e-4))'
}

# dimensions SYSTEM_KEYS [ARGUMENT...]: two rings of four at 4 GiB/s, joined at 1 GiB/s.
dimensions() {
    printf 'topology: [ Ring, Switch ]\nnpus_count: [ 4, 2 ]\nbandwidth: [ 4, 1 ]\nlatency: [ 0, 0 ]\n' >network.yml
    echo "{$1}" >system.json
    rm -rf run
    firn simulate t -o run --name s --json --network-configuration network.yml --system-configuration system.json "${@:2}" >report.json
}

@test "on several dimensions a collective has a phase in each, with its own algorithm" {
    local type seconds algorithm keys
    while read -r type seconds algorithm keys; do
        traces collective --ranks 8 --type "$type" --size 1GiB
        dimensions "$keys"
        lasts "$seconds * 1e6"
        check ".collectives[0] | .algorithm == \"$algorithm\" and .ideal_ratio > 0.999"
        doubts
    done <<'END'
all_reduce 1.375 ring+ring "all-reduce-implementation": ["ring", "ring"]
all_reduce 1.375 ring+ring "all-reduce-implementation": ["ring"]
all_reduce 0.625 ring+halving-doubling "all-reduce-implementation": ["ring", "halvingDoubling"], "collective-optimization": "localBWAware"
all_reduce 1.09375 ring+ring "preferred-dataset-splits": 4
all_reduce 1.75 ring "all-reduce-implementation": ["oneRing", "ring"]
reduce_scatter 0.3125 ring+direct "reduce-scatter-implementation": ["ring", "direct"]
all_gather 2.5 doubling+ring "all-gather-implementation": ["ring", "halvingDoubling"]
all_to_all 0.875 ring+interleaved "all-to-all-implementation": ["ring", "direct"]
END
    traces collective --ranks 8 --size 1GiB
    dimensions '"all-reduce-implementation": ["ring", "ring"]' --set AllReduceAlgorithm=ring
    lasts 1.75e6
    dimensions '"preferred-dataset-splits": 4' --set RunTime=0.5
    is "$(jq '.nodes | length' run/records/post-annotated/t.0.json)" $((1 + 4 * 2 * (6 + 2)))
    dimensions '"all-gather-implementation": ["doubleBinaryTree", "direct2"], "local-mem-bw": 50'
    check '[.degradations[].reason] | add | test("local-mem-bw") and (test("direct2|doubleBinaryTree") | not)'
}

@test "involved_dim cuts a collective down to the dimensions that it names" {
    local rank list=()
    for rank in {0..7}; do
        list[rank]="coll(\"ALL_REDUCE\"; $((2 ** 30 / (1 + rank / 4)))) + {involved_dim: [true, false]}"
    done
    nodes "${list[@]}"
    dimensions ""
    lasts 0.375e6
    check '[.collectives[].members] == [4, 4]'
    doubts groups-silent
    for rank in {0..7}; do list[rank]+=', coll("ALL_REDUCE"; 1073741824) + {involved_dim: [false]} + after([0])'; done
    nodes "${list[@]}"
    dimensions ""
    lasts 1.375e6
    is "$(record chakra-comm-collective-stats 4,5 | xargs)" "dim-0@0,4 dim-0@4,4 dim-1@0,2 dim-1@1,2 dim-1@2,2 dim-1@3,2"
    doubts
    nodes 'coll("BARRIER"; 0) + {involved_dim: [false, true]}' 'coll("BARRIER"; 0)'
    simulate t
    doubts not-modelled
}
