# What profiling costs, beside perf; the ceilings, beside likwid.
# shellcheck disable=SC2154 # bench/run sets root, firn and lammps

perf_record=(perf record -q -F 1000 --no-bpf-event -B -N -o perf.data)

with_perf() { "${perf_record[@]}" -- "$@" && perf report -i perf.data --stdio >perf.txt 2>&1; }

startup() {
    for _ in {1..15}; do
        sleep 0.2 # the kernel is slower to open events after a pause, as users meet it
        local start=$EPOCHREALTIME
        with_firn -- true
        since "$start" >>ours
        sleep 0.2
        start=$EPOCHREALTIME
        with_perf true
        since "$start" >>theirs
    done
    compare_medians "wall time around true" 0.25
}

reporting() {
    # shellcheck disable=SC2016
    local stamped=(bash -c '"$@"; echo $EPOCHREALTIME >ended' - "${lammps[@]}" 2000)
    for _ in {1..5}; do
        with_firn -- "${stamped[@]}"
        since "$(<ended)" >>ours
        with_perf "${stamped[@]}"
        since "$(<ended)" >>theirs
    done
    compare_medians "LAMMPS's exit to the report" 0.5
}

# Everything is pinned to one CPU, so that the agent's own time is taken from the loop too.
overhead() {
    cc -O2 -g "$root/bench/gaps.c" -o gaps
    mkdir plain
    printf '[sampling]\nregisters = false\n' >plain/firn.toml
    local pin bare
    pin=(taskset -c "$(taskset -pc $$ | grep -o '[0-9]*$')")
    for _ in {1..20}; do
        bare=$("${pin[@]}" ./gaps 1.5)
        calc "100 * ($("${pin[@]}" "${perf_record[@]}" ./gaps 1.5) - $bare)" >>peer
        calc "100 * ($("${pin[@]}" "$firn" run -q -- ./gaps 1.5) - $bare)" >>default
        calc "100 * ($(cd plain && "${pin[@]}" "$firn" run -q -- ../gaps 1.5) - $bare)" >>stacks
        calc "100 * ($("${pin[@]}" "$firn" run -q --sampler timer -- ./gaps 1.5) - $bare)" >>timed
    done
    local beside
    beside="perf without stacks $(median <peer)%"
    verdict "% of a busy core, with stacks" "$beside" "$(median <stacks)" 3
    verdict "  and register samples (default)" "$beside" "$(median <default)" 3
    verdict "  with the timer" "$beside" "$(median <timed)" 2
}

# on_every_cpu COMMAND...: the mean of what a loop on each CPU has lost.
on_every_cpu() {
    # shellcheck disable=SC2016
    "$@" sh -c 'for cpu in $(seq 0 "$(nproc --all)"); do taskset -c "$cpu" ./gaps 1.5 2>/dev/null & done; wait' |
        awk '{ sum += $1 } END { print sum / NR }'
}

busy_overhead() {
    cc -O2 -g "$root/bench/gaps.c" -o gaps
    for _ in {1..20}; do
        calc "100 * ($(on_every_cpu "$firn" run -q --sampler timer --) - $(on_every_cpu env))" >>everywhere
    done
    verdict "% of each core, all busy, timer" "$(nproc) cores" "$(median <everywhere)" 2
}

# An hour is 60 times the age at which sampling thins out. So is this run, and its start counts 240-fold.
long_overhead() {
    cc -O2 -g "$root/bench/gaps.c" -o gaps
    mkdir hour
    printf '[sampling]\nthin_after = 0.25\n' >hour/firn.toml
    local pin bare sampler
    pin=(taskset -c "$(taskset -pc $$ | grep -o '[0-9]*$')")
    for _ in {1..3}; do
        bare=$("${pin[@]}" ./gaps 15)
        for sampler in perf timer; do
            calc "100 * ($(cd hour && "${pin[@]}" "$firn" run -q --sampler $sampler -- ../gaps 15) - $bare)" >>"long-$sampler"
        done
    done
    for sampler in perf timer; do
        verdict "% of a core in an hour's job, $sampler" "an hour's schedule in 15 s" "$(median <"long-$sampler")" 1
    done
}

# A million calls of each kind, over the same without firn. Sums are compared: where CPUs differ in
# speed, a run that moves between them has another median though nothing slows it.
waits_overhead() {
    cc -O2 -g -pthread "$root/bench/calls.c" -o calls
    local kind sampler
    for kind in writes locks; do
        for _ in {1..150}; do
            ./calls $kind >>"$kind-bare"
            for sampler in perf timer; do
                with_firn --sampler $sampler -- ./calls $kind >>"$kind-$sampler"
            done
        done
        for sampler in perf timer; do
            verdict "a million $kind, $sampler" "over a bare run of $(median <"$kind-bare") s" \
                "$(calc "($(paste -sd+ "$kind-$sampler")) / ($(paste -sd+ "$kind-bare"))")" 1.05
        done
    done
}

# cpu_seconds COMMAND...: of it and of all that it has waited for.
cpu_seconds() {
    local TIMEFORMAT='%U + %S'
    calc "$({ time "$@" >/dev/null 2>&1; } 2>&1)"
}

# All of firn's processes count, and so does the report.
idle_threads() {
    cc -O2 -g -pthread "$root/bench/calls.c" -o calls
    local sampler bare
    for _ in {1..5}; do
        bare=$(cpu_seconds ./calls idle)
        for sampler in perf timer; do
            calc "10 * ($(cpu_seconds with_firn --sampler $sampler -- ./calls idle) - $bare)" >>"idle-$sampler"
        done
    done
    for sampler in perf timer; do
        verdict "% of a core, 1,000 idle threads" "$sampler, for 10 s" "$(median <"idle-$sampler")" 2
    done
}

# The peak of a report that is built from the journal, in MiB.
report_mib() {
    rm -r run/pivot
    jq '.tables = []' run/manifest.json >edited && mv edited run/manifest.json
    "$firn" run -q -o measuring --no-sensors -- "$firn" report run >/dev/null
    jq '.ending.peak_rss_bytes / 1048576 | round' measuring/manifest.json
    rm -r measuring
}

varied_stacks() {
    cc -O2 -g -pthread "$root/tests/programs/misleading.c" -o misleading
    local short long sampler
    for sampler in perf timer; do
        with_firn --sampler $sampler -- ./misleading walk 5
        short=$(report_mib)
        with_firn --sampler $sampler -- ./misleading walk 50
        long=$(report_mib)
        verdict "report's memory, ten times as long" "$sampler: $short MiB, then $long" "$(calc "$long / $short")" 2
    done
}

agent_mib() { "$firn" report --json run | jq '.sampling.agent_peak_rss_bytes / 1048576 * 100 | round / 100'; }

footprint() {
    local ours theirs short long sampler
    "${perf_record[@]}" --call-graph dwarf -- "${lammps[@]}" 2000
    with_firn -- "${lammps[@]}" 2000
    ours=$(du -sb run | cut -f1) theirs=$(stat -c %s perf.data)
    verdict "size of LAMMPS's run" "firn $((ours / 1024)) KiB, perf $((theirs / 1024)) KiB" "$(calc "$ours / $theirs")" 0.05
    for sampler in perf timer; do
        with_firn --sampler "$sampler" -- "${lammps[@]}" 2000
        short=$(agent_mib)
        with_firn --sampler "$sampler" -- "${lammps[@]}" 20000
        long=$(agent_mib)
        verdict "agent's MiB, $sampler sampler" "" "$short" 32
        # Two equal runs differ by a few percent, with the pages that address randomisation touches.
        verdict "  on a run ten times as long" "$long MiB" "$(calc "$long / $short")" 1.05
    done
}

# likwid_best KERNEL BYTES THREADS FIELD ITERATIONS: the best of three runs, in units of 1e9 a second.
likwid_best() {
    for _ in 1 2 3; do
        likwid-bench -t "$1" -w "N:$(($2 / 1000))kB:$3" -i "$5" 2>/dev/null | awk "/^$4/ { print \$2 / 1000 }"
    done | sort -g | tail -1
}

timed_calibration() {
    local start=$EPOCHREALTIME
    "$firn" calibrate --force --json >ceilings.json 2>/dev/null
    verdict "seconds to calibrate, $1" "cached for the next run: $("$firn" calibrate --json | jq .cached)" "$(since "$start")" 3
}

ceilings() {
    local key threads bytes value set theirs kernel field per_byte iterations loads=()
    for _ in $(seq "$(nproc)"); do
        sh -c 'while :; do :; done' &
        loads+=($!)
    done
    timed_calibration busy
    kill "${loads[@]}"
    timed_calibration idle
    while read -r key threads bytes value set; do
        [[ $set == avx512 ]] || set=avx
        case $key in
        flops_dp) kernel=peakflops_${set}_fma field=MFlops per_byte=5 bytes=$((16000 * threads)) ;;
        flops_sp) kernel=peakflops_sp_${set}_fma field=MFlops per_byte=5 bytes=$((16000 * threads)) ;;
        *) kernel=stream_${set}_fma field=MByte per_byte=1 ;;
        esac
        iterations=$(awk "BEGIN { print int(0.3e9 * $value / $bytes / $per_byte) + 10 }") # about 0.3 s
        theirs=$(likwid_best "$kernel" "$bytes" "$threads" "$field" "$iterations")
        verdict "$key, $threads thread(s)" "firn $value, likwid $(calc "$theirs") G/s" "$(calc "$value / $theirs")" 0.95 least
    done < <(jq -r '.core_ceilings, .ceilings | to_entries[] | .key as $key | .value | select(.kernel) |
        "\($key) \(.threads) \(.working_set_bytes) \(.value / 1e8 | round / 10) \(.kernel | split(" ")[0])"' ceilings.json)
}

# --strict, as ranges that were dropped would flatter the figure.
nvtx_ranges() {
    gcc -O2 -g "$root/bench/nvtx_cost.c" -o nvtx_cost -ldl
    for _ in {1..5}; do
        with_firn --strict --sampler timer --frequency 1 -- ./nvtx_cost >>pair-ns
    done
    verdict "ns for an NVTX push and its pop" "without a tool, $(./nvtx_cost) ns" "$(median <pair-ns)" 200
}
