#!/usr/bin/env bats
# The simulator's times and records.
# shellcheck disable=SC2016

load helpers
load simulation

@test "rings, switches and meshes give the alpha-beta and fair-sharing times" {
    local ns topology pattern
    while read -r ns topology pattern; do
        # shellcheck disable=SC2086
        traces $pattern
        [[ -e t.groups.json ]] || echo '{}' >t.groups.json
        simulate t --topology "$topology" --bandwidth 50GiB/s --latency 500ns --comm-group-configuration t.groups.json --no-records
        check ".last_node_seconds * 1e9 | near($ns; 2)"
    done <<END
2194500 ring collective --ranks 8 --size 64MiB
2523938 ring collective --ranks 64 --size 64MiB
65403 ring collective --ranks 64 --size 64KiB
1097250 ring collective --ranks 8 --type all_gather --size 8MiB
1097250 ring collective --ranks 8 --type reduce_scatter --size 64MiB --gzip
156750 full collective --ranks 8 --type all_to_all --size 64MiB
1878000 full collective --ranks 8 --group-size 4 --size 64MiB
13262000 ring training --ranks 8 --layers 8 --iterations 2 --size 16MiB --compute-us 200
15251750 ring training --ranks 64 --layers 8 --iterations 2 --size 16MiB --compute-us 200
7071750 ring pipeline --ranks 4 --microbatches 8 --size 4MiB --compute-us 200
2201500 switch collective --ranks 8 --size 64MiB
1094750 switch collective --ranks 8 --type all_to_all --size 64MiB
1251000 switch incast --ranks 9 --size 8MiB
1053828 full halo --grid 4x4 --iterations 10 --size 256KiB --compute-us 100
END
}

@test "every algorithm has its transfers, its time and its ideal time" {
    local name algorithm type transfers us ideal
    while read -r name algorithm type transfers us ideal; do
        traces collective --ranks 4 --type "$type" --size 4000
        simulate t --topology full --latency 0 --set "${name}Algorithm=$algorithm"
        lasts "$us"
        check ".transfers == $transfers and (.collectives[0] | .algorithm == \"$algorithm\" and ((.ideal_seconds // 0) * 1e6 | is($ideal)))"
    done <<END
AllReduce ring all_reduce 24 6 6
AllReduce tree all_reduce 6 16 16
AllReduce double-tree all_reduce 12 8 8
AllReduce halving-doubling all_reduce 16 6 6
AllReduce direct all_reduce 24 2 2
Reduce ring reduce 3 12 12
Reduce tree reduce 3 8 8
AllGather ring all_gather 12 12 12
AllGather doubling all_gather 8 12 12
AllGather direct all_gather 12 4 4
ReduceScatter halving reduce_scatter 8 3 3
ReduceScatter direct reduce_scatter 12 1 1
ReduceScatterBlock ring reduce_scatter_block 12 3 3
Broadcast interleaved broadcast 3 4 4
Broadcast sequential broadcast 3 12 12
Gather direct gather 3 4 4
Scatter direct scatter 3 1 1
AllToAll interleaved all_to_all 12 1 1
AllToAll ring all_to_all 24 6 6
AllToAll sequential all_to_all 12 3 3
Barrier halving-doubling barrier 16 0 0
END
    is "$(record chakra-comm-collective-percentiles-stats 11-)" NA,NA,NA,NA,NA
}

@test "device computations share their rank, unless collected; host ones never do" {
    nodes 'comp(10), comp(10), comp(15) + {is_cpu_op: 1}'
    simulate t
    lasts 20
    is "$(record chakra-completion-stats 9,10)" 3,35.000
    simulate t --set TraceFamily=collected
    lasts 15
    simulate t --set Scaling=true --set ScalingFactor=0.29
    lasts 4
    simulate t --slow-rank 0=1.5
    lasts 30
    nodes '{node_type: "comp_node", num_ops: 4e9, tensor_size: 1000}'
    simulate t
    check '.notes[0].text | test("RooflineEnabled")'
    echo '{"roofline-enabled": 1, "peak-perf": 2, "local-mem-bw": 1}' >system.json
    simulate t --system-configuration system.json
    lasts 2000
}

@test "a send ends when it has left, a rank when it is acknowledged, and receives match in the order of sending" {
    nodes 'send(1; 10000), comp(1) + after([0])' 'recv(0; 10000)' ''
    simulate t --set StartTime=1
    lasts 12
    is "$(record chakra-completion-stats 3 | xargs)" "14.000 14.000 0.000"
    is "$(record chakra-perf 2-)" ChakraFCT,1.000014000,14.000,ChakraFCT.Send.GroupSize0.CommSize10000Bytes,-1,1.000000000,false,0,-1,10000,ChakraApp-0,ChakraApp-1
    is "$(jq -r '.nodes[] | .s, .e' run/records/post-annotated/t.0.json | xargs)" "0000001000000 0000001000014 0000001000010 0000001000011"
    nodes 'send(1; 10000), send(1; 0)' 'recv(0; 10000), recv(0; 0), comp(100) + after([0])'
    simulate t --header-bytes 100
    lasts 112.4
    check '.critical_path | .rank == 1 and (.compute_seconds.value * 1e6 | is(100)) and (.communication_seconds.value * 1e6 | is(12.4))'
}

@test "the critical path crosses ranks, and a collective's time counts from its last member or its first" {
    nodes 'comp(50), coll("ALL_GATHER"; 1000) + after([0])' 'coll("ALL_GATHER"; 1000), comp(7) + after([0])'
    simulate t
    lasts 60
    check '.critical_path | .rank == 1 and (.compute_seconds.value * 1e6 | is(57))'
    is "$(record chakra-comm-collective-stats)" 5646658616246409133,AllGather,1000,0,2,50.000,55.000,1,1
    simulate t --set UseMaxAsCommCollectiveStartTime=false
    is "$(record chakra-comm-collective-stats 6-)" 0.000,55.000,0,1
    simulate t --set CommCollectiveSynchronization=true
    is "$(record chakra-comm-collective-stats 6,7)" 52.000,57.000
    is "$(record chakra-perf 8 | sort | xargs)" "false false true true"
    check '.transfers == 2'
}

@test "a group's collectives take turns unless told otherwise" {
    local both='coll("BROADCAST"; 1000) + {comm_root: 1}, coll("BROADCAST"; 1000)'
    nodes "$both" "$both"
    simulate t
    lasts 6
    simulate t --set ProcessGroupSerialization=false
    lasts 3
}

@test "routes: the short way round, a dimension at a time, and through the tiers of a fat tree" {
    nodes 'send(1; 6000)' 'recv(0; 6000)'
    printf '0,0\n1,14\n' >mapping
    simulate t --mapping mapping --topology ring --set Servers=16
    lasts 8
    simulate t --mapping mapping --topology torus --set TorusShape=4x4
    check '[.links[] | [.from, .to]] == [["server-0", "server-1"], ["server-1", "server-2"], ["server-2", "server-14"]]'
    simulate t --mapping mapping --topology fat-tree --set ServersPerRack=2 --set Oversubscription=4
    lasts 16
    printf '0,0\n1,42\n' >far
    simulate t --mapping far --topology fat-tree --set ServersPerRack=42 --set Oversubscription=1.4
    lasts 10
    simulate t --mapping mapping --topology fat-tree --set ServersPerRack=2 --set Tiers=3 --set RacksPerPod=2 --slow-link server-14=3,spine-99=2
    lasts 24
    check '.links[0].to == "server-14" and (.notes[0].text | test("no traffic met `spine-99`"))'
    printf 'topology: [ Switch, Ring ] # two\nnpus_count: [ 4, 4 ]\nbandwidth: [ 2, 1 ]\nlatency: [ 100, 500 ]\n' >network.yml
    firn simulate --workload-configuration=t --network-configuration=network.yml --comm-group-configuration=empty --mapping mapping --json >report.json
    lasts '0.7 + 6000 / 1073.741824'
}

@test "a scale-up group bypasses the network: senders are not held up, and receivers serialize again" {
    nodes 'recv(1; 9000), recv(2; 9000)' 'send(0; 9000), comp(0) + after([0])' 'send(0; 9000)' ''
    printf '# rank server group subgroup\n0 0 5 0\n1, 1, 5, 0\n2,2,5,0\n3,9\n@ groups\n5, 8, 800, 100 @ slow\n' >mapping
    simulate t --mapping mapping --set ScaleUpHeaderSize=100B --set ScaleUpMaxPayloadSize=900 --set ScaleUpStatsEnabled=true
    lasts 22
    is "$(record chakra-perf 4 | xargs)" "12.000 12.000"
    is "$(record chakra-mapping | tail -2 | xargs)" "2,server-2,5,4,2,0,10.0.0.3,5,0 3,server-9,19,18,9,0,10.0.0.10,,"
    is "$(record nd-stats 2- | head -1)" 0.001000000,server-0,ChakraScaleUpNetDevice,ChakraScaleUpNic,0,ul,0,5,4294967295,0,20,0.000000000,0.000020000,0.000000,0.020000,0.000000,0.160000,0.0000,2.0000,0,0
    sed -i 's/^2,2,5,0/2,2,5,1/' mapping
    simulate t --mapping mapping --set ScaleUpHeaderSize=0
    is "$(record chakra-perf 4 | xargs)" "11.000 14.600"
    simulate t --mapping mapping --set UseMapping=false
    lasts 20
}

@test "a stop leaves what was done, and marks what was not" {
    local part='coll("ALL_REDUCE"; 20000), comp(5) + after([0])'
    nodes "$part" "$part"
    simulate t --set RunTime=10us --set WarmUp=5us --set BeaconReportInterval=5us --set ProfilingEnabled=true --set ProfilingInterval=13us
    check '.outcome == "stopped" and .completed_ranks == 0 and .simulated_seconds == 15e-6 and .collectives == [] and .critical_path.compute_seconds.value == null and .links[0].bytes == 13000'
    is "$(record chakra-cdf | xargs)" "0.000005000,0,0,0,0,0 0.000010000,0.5,0.5,0,0,0 0.000015000,0.5,0.5,0.5,0.5,0"
    is "$(record chakra-comm-collective-stats 9)" 0
    is "$(jq -c '[.nodes[] | [.id, (.s, .e | tonumber? // "X")]]' run/records/post-annotated/t.0.json)" '[["0",0,"X"],["1","X","X"],["3",0,12],["2",0,14],["4",12,"X"],["5",12,"X"]]'
    is "$(tail -n +3 run/records/s-chakra-profiling-0-0.txt | xargs)" \
        "sim_time_sec: 0.000013000 send_nodes: S(2,1,10000,[],[]) S(4,1,10000,[],[]) receive_nodes: R(5,1,10000,[],[]) computation_nodes:"
    simulate t --set RunTime=1us
    is "$(jq '.nodes | length' run/records/post-annotated/t.0.json)" 6
}

@test "a deadlock lists what each node waits for, and fails" {
    nodes 'recv(1; 8) + {name: "halo", comm_tag: 3}, coll("BARRIER"; 0) + after([0])' 'coll("BARRIER"; 0), send(0; 8) + {comm_tag: 3} + after([0])'
    run firn simulate t -o run --name s
    ((status == 1))
    contains "$output" 'rank 0, node 0 `halo`, waits for rank 1 to send 8 bytes with tag 3'
    contains "$output" 'rank 1, node 0, waits for rank 0 in collective 0 of the group `0`, Barrier'
    is "$(record chakra-completion-stats 2 | xargs)" "0 1"
    analyse run
    check '.outcome == "deadlock"'
}

@test "a late rank holds a ring up by its lateness, and no more" {
    local rank list=('comp(10000), coll("ALL_REDUCE"; 32000000) + after([0])')
    for rank in {1..31}; do list[rank]='coll("ALL_REDUCE"; 32000000)'; done
    nodes "${list[@]}"
    simulate t --bandwidth 50GB/s --latency 0
    lasts 11240
    laws delay 1 120
}

@test "the sends of one pair take turns, and an empty one does not wait" {
    nodes 'send(1; 10000), send(1; 5000) + {comm_tag: 1}, send(1; 0) + {comm_tag: 2}' 'recv(0; 10000), recv(0; 5000) + {comm_tag: 1}, recv(0; 0) + {comm_tag: 2}'
    simulate t
    is "$(record chakra-perf 4,9 | xargs)" "4.000,2 14.000,0 19.000,1"
}

@test "communication that computing hides is not exposed" {
    traces training --ranks 64 --size 16MiB --layers 8 --iterations 2 --compute-us 1700
    simulate t --bandwidth 400Gb/s --topology fat-tree --set Oversubscription=4 --slow-link server-3=4 --no-records
    check '.critical_path.compute_seconds.value | near(0.085; 1e-9)'
    # Each iteration's last AllReduce, at a quarter of the rate.
    check '.critical_path.communication_seconds.value | near(2 * 2 * 63 / 64 * 16777216 / 12.5e9; 1e-4)'
    # Rank 1 computes for 4 of the 12 us in which the path is on its way there.
    nodes 'comp(20), send(1; 10000) + after([0])' 'recv(2; 0), comp(4) + after([0]), recv(0; 10000), comp(5) + after([2])' 'comp(21), send(1; 0) + after([0])'
    simulate t
    check '.critical_path.communication_seconds.value * 1e6 | near(8; 0.002)'
    laws exposed 1 40
}

@test "a sweep gives no time for a run that was stopped" {
    traces collective --ranks 4 --size 4000
    simulate t --latency 0 --bandwidth 1GB/s,0.1GB/s,2GB/s --set RunTime=10us
    check '[.sweep[] | [.ended, .last_node_seconds]] == [[true, 6e-6], [false, null], [true, 3e-6]]'
    firn report run | grep -Eq '0.1GB/s +did not end *$'
}

@test "in a crowd of flows the solver's tolerance changes the time by less than 0.2%" {
    traces collective --ranks 64 --type all_to_all --size 16MiB
    simulate t --topology fat-tree --set ServersPerRack=8 --set SharingTolerance=0 --no-records
    mv report.json exact.json
    simulate t --topology fat-tree --set ServersPerRack=8 --no-records
    check '.last_node_seconds / $exact[0].last_node_seconds | near(1; 0.002)' --slurpfile exact exact.json
}

@test "random workloads conserve bytes, keep to links' rates and obey dependencies" {
    for seed in {1..20}; do
        rm -rf random.* run
        /usr/bin/python3 "$ROOT/tests/tools/random_workload.py" write "$seed"
        firn simulate random -o run --config settings.toml --mapping mapping --comm-group-configuration groups.json >/dev/null
        /usr/bin/python3 "$ROOT/tests/tools/random_workload.py" check run
    done
}

# All that must not depend on the number of shards.
merged() {
    record chakra-perf 2- | sort
    record nd-stats 2-
    record chakra-completion-stats
    record chakra-comm-collective-percentiles-stats
    sed 's/"r":"[0-9]*"//' run/records/post-annotated/*
    cat run/records/s-chakra-profiling-*
    firn report --json run | jq 'del(.shards, .started, .command)'
}

@test "one, two and four shards give the same records, under either MPI" {
    local seed=0 launcher
    for launcher in "mpirun.openmpi -n 2" "mpirun.openmpi -n 4" "mpirun.mpich -n 4" "mpirun.mpich -n 2"; do
        rm -rf random.* run
        /usr/bin/python3 "$ROOT/tests/tools/random_workload.py" write $((seed += 3))
        local command=(firn simulate random -o run --name s --config settings.toml --mapping mapping --comm-group-configuration groups.json)
        "${command[@]}" >/dev/null
        merged >alone
        rm -r run
        $launcher "${command[@]}" >summary
        is "$(grep -c 'simulated: ' summary)" 1
        is "$(record chakra-apps 2 | sort -u | wc -l)" "${launcher##* }"
        merged | diff alone -
        /usr/bin/python3 "$ROOT/tests/tools/random_workload.py" check run
    done
}

@test "an error in one shard ends all with one message; a site's own MPI is built for; none is needed alone" {
    nodes 'coll("GATHER"; 8)' 'coll("GATHER"; 8)' 'coll("GATHER"; 9)'
    run mpirun.mpich -n 4 firn simulate t -o run
    ((status == 1))
    is "$(grep -c 'but also node 0 of rank 2 (Gather, 9 bytes' <<<"$output")" 1
    rm bin/mpi-adapter-* t.2.json
    printf '[tools]\nmpicc = "mpicc.mpich"\n' >>settings/firn.toml
    mpirun.mpich -n 3 firn simulate t --json >report.json
    check '.shards == 3 and .completed_ranks == 2'
    sed -i 's/mpicc.mpich/absent/' settings/firn.toml
    run mpirun.mpich -n 2 firn simulate t
    contains "$output" "tools.mpicc"
    as_user firn simulate t -o own >summary
    grep -q "2 ranks end in" summary
}

@test "a simulation is a run: it is reported again from its tables, and a full disk is an error" {
    traces training --ranks 4
    simulate t
    mv report.json first.json
    rm -r t.* run/records run/report.html
    analyse run
    diff first.json report.json
    firn report run | grep -q "Critical path"
    [[ -s run/report.html ]]
    need_namespaces
    traces training --ranks 16
    mkdir small
    run unshare -rm sh -c 'mount -t tmpfs -o size=300k none small; firn simulate t -o small/run'
    ((status == 1))
    contains "$output" "and the disk has only 300 KiB; add --no-records"
    run unshare -rm sh -c 'mount -t tmpfs -o size=4m none small; firn simulate t -o small/run --set BeaconReportInterval=10ns'
    ((status == 1))
    contains "$output" "No space left on device"
}
