# What the MPI layer and tracing cost; a report of many ranks; how well a replay predicts.
# shellcheck disable=SC2154 # bench/run sets root, firn and lammps

# The layer's own cost: sampling is all but off, and the bare program is the floor.
mpi_layer() {
    local mpi launch bare
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -O2 -g "$root/bench/mpi_cost.c" -o mpi_cost
        launch=("mpirun.$mpi" -n 1 ./mpi_cost)
        for _ in {1..5}; do
            bare=$("${launch[@]}" | tee -a "bare-$mpi")
            calc "$(with_firn --frequency 1 -- "${launch[@]}") - $bare" >>"added-$mpi"
        done
        verdict "ns added to an MPI call, $mpi" "a bare call takes $(median <"bare-$mpi") ns" "$(median <"added-$mpi")" 100
    done
    [[ -z ${MPIP_LIBRARY-} ]] || beside_mpip
}

# With firn's defaults, so sampling is in it too.
allreduce() {
    local mpi launch
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -O2 -g "$root/bench/allreduce.c" -o allreduce
        launch=("mpirun.$mpi" -n 2 --bind-to core ./allreduce)
        for _ in {1..15}; do
            "${launch[@]}" >>theirs
            with_firn -- "${launch[@]}" >>ours
        done
        verdict "8-byte MPI_Allreduce over bare, $mpi" "firn $(median <ours) ns, bare $(median <theirs) ns" "$(paste ours theirs | awk '{ print $1 / $2 }' | median)" 1.2
        rm ours theirs
    done
}

# From the command's start until the last rank is in main.
many_ranks() {
    local mpi launch start
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -O2 -g "$root/bench/allreduce.c" -o allreduce
        launch=("mpirun.$mpi" -n 64 ./allreduce start)
        for _ in {1..5}; do
            start=$EPOCHREALTIME
            calc "$(OMPI_MCA_rmaps_base_oversubscribe=1 "${launch[@]}") - $start" >>theirs
            start=$EPOCHREALTIME
            calc "$(OMPI_MCA_rmaps_base_oversubscribe=1 with_firn -- "${launch[@]}") - $start" >>ours
        done
        verdict "s by which 64 ranks start later, $mpi" "firn $(median <ours) s, bare $(median <theirs) s" "$(calc "$(median <ours) - $(median <theirs)")" 1
        rm ours theirs
    done
}

beside_mpip() {
    local ours theirs
    mpicc.openmpi -O2 -g "$root/bench/mpi_cost.c" -o mpi_cost
    for _ in {1..5}; do
        mpirun.openmpi -n 1 -x LD_PRELOAD="$MPIP_LIBRARY" ./mpi_cost 20000 | grep -v '^mpiP' >>with-mpip
    done
    ours=$(median <added-openmpi) theirs=$(calc "$(median <with-mpip) - $(median <bare-openmpi)")
    verdict "  over what mpiP adds, openmpi" "firn $ours ns, mpiP $theirs ns" "$(calc "$ours / $theirs")" 1
}

scale() {
    local ranks seconds=() kib=()
    for ranks in 1000 10000; do
        rm -rf run
        "$root/build/synthetic-run" run $ranks 600
        /usr/bin/time -o spent -f '%e %M' "$firn" report run >summary
        read -r "seconds[ranks]" "kib[ranks]" <spent
    done
    /usr/bin/time -o spent -f %M "$firn" report run >summary
    verdict "time to report 10,000 ranks over 1,000" "${seconds[10000]} s, ${seconds[1000]} s" "$(calc "${seconds[10000]} / ${seconds[1000]}")" 12
    verdict "  memory" "$((kib[10000] / 1024)) MiB, $((kib[1000] / 1024)) MiB" "$(calc "${kib[10000]} / ${kib[1000]}")" 12
    verdict "  GiB" "from the journals" "$(calc "${kib[10000]} / 1048576")" 1
    verdict "  GiB of a second report" "from the stored tables" "$(calc "$(<spent) / 1048576")" 1
    /usr/bin/time -o spent -f %M "$firn" report run --from 1 >summary
    verdict "  GiB of a report of a part" "all but the first second" "$(calc "$(<spent) / 1048576")" 1
    verdict "  MB of its page" "" "$(calc "$(stat -c %s run/report.html) / 1e6")" 10
    node "$root/web/test/time-page.js" "$PWD/run/report.html" >page-times
    verdict "  seconds to its slowest answer" "it loads in $(head -1 page-times) s" "$(tail -1 page-times)" 0.2
}

tracing() {
    local mpi launch plain
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -O2 -g "$root/bench/mpi_cost.c" -o mpi_cost
        launch=("mpirun.$mpi" -n 1 ./mpi_cost 20000)
        for _ in {1..5}; do
            plain=$("${launch[@]}")
            calc "$(with_firn --frequency 1 --trace -- "${launch[@]}") - $plain" >>"traced-$mpi"
        done
        verdict "ns added to a call by --trace, $mpi" "counting included" "$(median <"traced-$mpi")" 250
        verdict "  bytes, in the trace and its tables" "" "$(calc "$(cat run/collect/*.trace run/pivot/tra* | wc -c) / $("$firn" report --json run | jq .trace.calls)")" 32
    done
}

# predicted WHAT LIMIT COMMAND...: the middle one of three runs, by its error.
predicted() {
    local figures error
    for _ in 1 2 3; do
        rm -f firn/link-*
        with_firn --trace -- "${@:3}" >/dev/null
        "$firn" report --json run >report.json
        "$firn" simulate run --json --no-records | jq -r --slurpfile report report.json '
            .replay | [.predicted_seconds.value, .measured_seconds.value, ([$report[0].ranks[].useful_seconds.value] | add / length)] as [$said, $was, $useful] |
            "\($said / $was - 1 | fabs * 1000 | round / 10) \($said * 1000 | round) for \($was * 1000 | round) ms, \(100 - 100 * $useful / $was | round)% in MPI" +
            if $report[0].trace.link.reason then ", disturbed" else "" end'
    done | sort -g | sed -n 2p >middle
    read -r error figures <middle
    verdict "% off, $1" "$figures" "$error" "$2"
}

prediction() {
    local mpi
    predicted LAMMPS 10 mpirun.openmpi -n 2 "${lammps[@]}" 2000
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -O2 -g "$root/examples/halo.c" -o halo
        predicted "halo, $mpi" 10 "mpirun.$mpi" -n 2 ./halo
        predicted "  with faces of 16 KiB" 15 "mpirun.$mpi" -n 2 ./halo 40000 2048
        predicted "  of 2 KiB" 15 "mpirun.$mpi" -n 2 ./halo 200000 256 8
    done
}

predicted_patterns() {
    local mpi pattern bytes
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -O2 -g "$root/tests/programs/mpi_messages.c" -o messages
        for pattern in ring strided burst stream token allreduce broadcast alltoall; do
            for bytes in 8 8192 1048576; do
                predicted "$pattern of $bytes B, $mpi" 15 "mpirun.$mpi" -n 2 ./messages $pattern $bytes \
                    $((100000000 / (bytes + 2000) / $([[ $pattern == burst || $pattern == strided ]] && echo 8 || echo 1)))
            done
        done
    done
}
