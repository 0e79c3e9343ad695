# The simulator, beside ASTRA-sim and at growing sizes.
# shellcheck disable=SC2154 # bench/run sets root, firn and lammps

make_traces() { python3 "$root/tests/tools/make_traces.py" "$@" >/dev/null; }

# measured COMMAND...: prints its seconds and MiB.
measured() {
    rm -rf run
    local start=$EPOCHREALTIME
    /usr/bin/time -o spent -f %M "$@" >result
    awk -v start="$start" -v end="$EPOCHREALTIME" '{ print end - start, $1 / 1024 }' spent
}

# beside_astra TRACES SECONDS MIB: those two are ASTRA-sim's on a 2.0 GHz Xeon, for want of $ASTRA_SIM.
beside_astra() {
    local peer=${ASTRA_SIM:+ASTRA-sim}
    local inputs=(--workload-configuration="$PWD/traces/$1" --network-configuration=ring.yml --system-configuration=system.json
        --remote-memory-configuration=memory.json)
    local ours=("$firn" simulate "${inputs[@]}" -o run --set CommCollectiveSynchronization=false)
    for _ in {1..5}; do
        if [[ $peer ]]; then measured "$ASTRA_SIM" "${inputs[@]}"; else echo "$2 $3"; fi
        measured "${ours[@]}" --no-records
        measured "${ours[@]}"
    done | paste -d ' ' - - - >rounds
    verdict "times as fast, $1 of 1,024 ranks" "firn $(of_rounds 3) s, ${peer:-quoted from another run} $(of_rounds 1) s" "$(of_rounds 1 3)" 50 least
    verdict "  memory" "firn $(of_rounds 4) MiB, $(of_rounds 2) MiB" "$(of_rounds 4 2)" 0.333
    verdict "  times as fast with all records" "$(of_rounds 5) s, $(of_rounds 6) MiB, $(du -sh run | cut -f1) written" "$(of_rounds 1 5)" 1 least
    rm -r run
}

# of_rounds COLUMN [OVER]: the median of a column, or of its ratio to another.
of_rounds() { awk -v top="$1" -v under="${2-}" '{ printf "%.4g\n", $top / (under ? $under : 1) }' rounds | median; }

# error_of_long_flows ARGUMENT...: in percent.
error_of_long_flows() {
    local wish ends=()
    for wish in auto never; do
        measured "$firn" simulate -o run --no-records --json --set LongFlows=$wish "$@" >/dev/null
        ends+=("$(jq .last_node_seconds result)")
    done
    calc "100 * sqrt((${ends[0]} / ${ends[1]} - 1) ^ 2)"
}

long_flows() {
    local simulate=("$firn" simulate -o run --no-records --json) tree=(--topology fat-tree --set Oversubscription=4) seconds mib
    make_traces collective traces/16384 --ranks 16384 --size 64MiB
    for _ in {1..5}; do
        measured "${simulate[@]}" traces/AllReduce
        measured "${simulate[@]}" traces/16384
    done | paste -d ' ' - - >rounds
    verdict "a ring of 16,384 over one of 1,024" "$(of_rounds 3) s, $(of_rounds 1) s" "$(of_rounds 3 1)" 20
    make_traces collective traces/100000 --ranks 100000 --size 64MiB
    read -r seconds mib < <(measured "${simulate[@]}" traces/100000)
    verdict "a ring of 100,000, seconds" "$(jq .transfers result) transfers" "$seconds" 60
    verdict "  MiB" "" "$mib" 2048
    find traces -name '16384.*' -delete -o -name '100000.*' -delete

    make_traces collective traces/all --ranks 1024 --type all_to_all --size 64MiB
    for _ in {1..5}; do
        measured "${simulate[@]}" traces/AllReduce --topology ring --set LongFlows=never --set CommCollectiveSynchronization=false
        measured "${simulate[@]}" traces/all "${tree[@]}"
    done | paste -d ' ' - - >rounds
    verdict "all-to-all of 1,024 over a ring, each" "$(of_rounds 3) s, $(of_rounds 1) s for twice as many" "$(calc "2 * $(of_rounds 3 1)")" 10

    make_traces training traces/uneven --ranks 1024 --layers 4 --size 16MiB --compute-us 200 --jitter 0.3
    verdict "long flows' error, %: ring" "" "$(error_of_long_flows traces/AllReduce --topology ring)" 1
    verdict "  training, uneven, a slow link" "" "$(error_of_long_flows traces/uneven "${tree[@]}" --slow-link server-3=4 --set CommCollectiveSynchronization=false)" 1
    verdict "  all-to-all" "" "$(error_of_long_flows traces/all --topology fat-tree)" 1
}

simulator() {
    local ranks seconds mib ns=() mibs=() alone
    printf 'topology: [ Ring ]\nnpus_count: [ 1024 ]\nbandwidth: [ 50 ]\nlatency: [ 500 ]\n' >ring.yml
    echo '{"memory-type": "NO_MEMORY_EXPANSION"}' >memory.json
    echo '{"scheduling-policy": "FIFO", "endpoint-delay": 10, "active-chunks-per-dimension": 1, "preferred-dataset-splits": 1,
        "collective-optimization": "baseline", "local-mem-bw": 1000000000, "all-reduce-implementation": ["ring"],
        "all-gather-implementation": ["ring"], "reduce-scatter-implementation": ["ring"], "all-to-all-implementation": ["direct"]}' >system.json
    make_traces collective traces/AllReduce --ranks 1024 --size 64MiB
    make_traces training traces/training --ranks 1024 --layers 4 --size 16MiB --compute-us 200
    beside_astra AllReduce 13.4 354
    beside_astra training 56 368
    long_flows

    local simulate=("$firn" simulate -o run --no-records --json --set LongFlows=never)
    for ranks in 256 4096; do
        make_traces collective traces/$ranks --ranks $ranks --size 64MiB --iterations $((ranks == 256 ? 16 : 1))
        read -r seconds "mibs[ranks]" < <(measured "${simulate[@]}" traces/$ranks --topology ring)
        ns[ranks]=$(calc "1e9 * $seconds / $(jq .transfers result)")
    done
    verdict "a transfer at 4,096 ranks over 256" "${ns[4096]} ns, ${ns[256]} ns" "$(calc "${ns[4096]} / ${ns[256]}")" 2
    make_traces collective traces/256 --ranks 256 --size 64MiB --iterations 160
    read -r seconds mib < <(measured "${simulate[@]}" traces/256 --topology ring)
    verdict "memory for ten times the transfers" "$mib MiB, ${mibs[256]} MiB" "$(calc "$mib / ${mibs[256]}")" 2

    make_traces collective traces/few --ranks 256 --type all_to_all --size 64MiB
    read -r seconds mib < <(measured "${simulate[@]}" traces/few --topology fat-tree --set Oversubscription=4)
    verdict "all-to-all of 256, a transfer over a ring's" "$seconds s, $mib MiB" "$(calc "1e9 * $seconds / $(jq .transfers result) / ${ns[256]}")" 100

    make_traces halo traces/halo --grid 8x8 --iterations 3000
    read -r seconds alone < <(measured "${simulate[@]}" traces/halo)
    read -r seconds mib < <(measured mpirun.mpich -n 4 "${simulate[@]}" traces/halo)
    verdict "the largest of four shards over one" "$mib MiB, $alone MiB" "$(calc "$mib / $alone")" 0.4
}
