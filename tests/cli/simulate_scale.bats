#!/usr/bin/env bats
# Large simulations: long flows, and the limits.
# shellcheck disable=SC2016

load helpers
load simulation

# agrees ARGUMENT...: without records, the result is that of following every transfer.
agrees() {
    simulate t --no-records "$@" --set LongFlows=never
    mv report.json exact.json
    simulate t --no-records "$@"
    check '[.outcome, .transfers, .sent_bytes] == ($exact[0] | [.outcome, .transfers, .sent_bytes])' --slurpfile exact exact.json
    check '.simulated_seconds / $exact[0].simulated_seconds | near(1; 0.002)' --slurpfile exact exact.json
    doubts
}

@test "long flows are within 1% of the transfers, or know that they may not be" {
    laws long-flows 1 60 | jq -s . >report.json
    check 'length == 60 and (map(select(.unsure | not)) | length > 15)'
}

@test "where long flows could be wrong, a run goes back to the transfers" {
    traces training --ranks 256 --layers 2 --size 16MiB --jitter 0.3
    agrees --topology torus --slow-link server-9=3
    check '[.links[].bytes] == [$exact[0].links[].bytes]' --slurpfile exact exact.json
    agrees --set RunTime=20ms
    check '.outcome == "stopped"'
    for rank in {0..255}; do echo "$rank $((rank * 37 % 256))"; done >mapping
    agrees --mapping mapping --topology fat-tree --bandwidth 100GB/s
    mv report.json alone.json
    rm -r run
    mpirun.mpich -n 3 firn simulate t -o run --json --no-records --mapping mapping --topology fat-tree --bandwidth 100GB/s --set CommCollectiveSynchronization=false >report.json
    check '.by_rank == $alone[0].by_rank' --slurpfile alone alone.json
    simulate t --no-records --mapping mapping --topology fat-tree --set LongFlows=always
    doubts long-flows-approximate
}

@test "a ring of 4,096 ranks is quick without records, and refused at once past a limit" {
    traces collective --ranks 4096 --size 4096000 --iterations 40
    simulate t --no-records
    lasts '40 * 8190 * 3'
    check '.transfers == 40 * 4096 * 8190'
    doubts
    refused "the records of 1.34 G transfers would take about 937 GiB" t
    contains "$(<message)" "add --no-records"
    refused "TransferLimit is 1.00 G; add --no-records, and leave LongFlows at auto" t --no-records --set LongFlows=never --set TransferLimit=1e9
    simulate t --no-records --set RunTime=30us
    check '.transfers == 10 * 4096'
    doubts
    [[ -z ${FIRN_BUILD-} ]] || return 0 # the sanitizers need more address space
    traces collective --ranks 4096 --type all_to_all
    ulimit -v 2000000
    refused "of memory, and there is 1.91 GiB" t --no-records --set AllToAllAlgorithm=sequential
    traces collective --ranks 8192 --type gather
    ulimit -v 400000
    refused "of memory" t --no-records --topology ring
}
