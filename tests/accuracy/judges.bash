# shellcheck shell=bash
# What a run must show, whether it is live or recorded. Each judge_SET has a set in tests/recordings.
# shellcheck disable=SC2016

# judge_split LINE...: of split.c and its kin; the lines are those marked in alpha, beta and host.
judge_split() {
    figure "shares of functions" 'hot("alpha", "beta", "host").share.value' '0.5, 0.3, 0.2' 0.03
    figure "shares of callers" '(hot("alpha") | caller("work").share.value), (hot("beta") | .share.value * caller("left", "right").share.value)' \
        '1, 0.2, 0.1' 0.03
    figure "shares of lines" "def share(\$name; \$line): hot(\$name) | .share.value * on_line(\$line).share.value;
        share(\"alpha\"; $1, $2), share(\"beta\"; $3), share(\"host\"; $4)" '0.3, 0.2, 0.3, 0.2' 0.03
    check 'hot("alpha", "beta", "host") | .resolution == "line" and (.lines[0].file | test("/split\\.[a-z0-9]+$"))'
    check '.sampling | .cut_stacks / .stacks | at_most(0.02)'
}

# judge_regions WAIT_POLICY: of regions.c.
judge_regions() {
    if [[ $1 == active ]]; then
        figure "seconds of compute" 'part("compute").seconds.value' 1 0.15
        check 'part("openmp_wait").seconds.value > 0.2'
    else
        check '.hotspots[0].regime == "imbalance" and .findings[0].kind == "imbalance"'
        figure "imbalance of threads" '.hotspots[0].imbalance.value' 1.6 0.06
        figure "seconds to gain" '.findings[0].gain_seconds.value' 0.3 0.08
    fi
}

# A kernel's rate is right, or refused with what is known of its loop.
judge_registers() {
    if [[ $(ask '.hotspots[0].achieved.quality') == estimated ]]; then
        figure FLOP/s '.hotspots[0].achieved.value' "$(<truth)" 15%
        return
    fi
    check '.hotspots[0] | .achieved.quality == "unavailable" and .regime == null and .loop.flops_dp + .loop.flops_sp > 0
        and .intensity.value > 0 and (.regime_reason | length > 0)'
    check 'any(.gaps[]; contains("--count-flops"))'
    add_row FLOP/s none "$(LC_ALL=C printf %.5g "$(<truth)")" 15% refused
}

# judge_roofline KERNEL: on a calibrated machine.
judge_roofline() {
    figure FLOP/s '.hotspots[0].achieved.value' "$(<truth)" 10%
    check '.hotspots[0].regime | endswith("bound")'
    [[ $1 == triad ]] || return 0
    figure "bytes swept" '.hotspots[0].loop.footprint_bytes' 144e6 10%
    check '.hotspots[0] | .regime == "memory-bound" and .intensity_basis == "core" and (.intensity.value | is(1 / 12))'
    check '.findings[0] | .kind == "memory-bound" and .gain_seconds.value > 0'
    firn report --full run | grep -q 'memory-bound, ~.*FLOP/s at 0.0833 FLOP/byte'
    # A guest is told of its host's whole L3, of which it gets a part.
    jq --argjson streamed "$(ask '.hotspots[0] | .achieved.value / .intensity.value')" '
        .machine.l3_bytes = 1073741824 | .core_ceilings.dram_bandwidth.value = $streamed / 0.8 |
        .core_ceilings.l3_bandwidth += {value: (4 * $streamed), working_set_bytes: 16777216}' run/manifest.json >edited
    mv edited run/manifest.json
    analyse run
    check '.hotspots[0] | .regime == "memory-bound" and (.placement_text | contains("80% of the DRAM roof"))'
}

# judge_counted PERCENT ALLOWED: the second is a pattern for count_verdict's VERDICT-METHOD.
judge_counted() {
    local judged verdict error method range
    judged=$(count_verdict "$(<truth)" "$1e-2" <report.json) || return
    read -r verdict error method range <<<"$judged"
    [[ $verdict-$method =~ ^($2) ]] || verdict="MISSED: $verdict"
    if [[ $method == null ]]; then
        add_row "% off in FLOPs" none 0 "$1" "${verdict/#none/refused}"
    else
        add_row "% off in FLOPs, $method" "${error/#-100/none} ($range)" 0 "$1" "${verdict/#right/met}"
    fi
}

# Of mpi_fates.c on two ranks.
judge_late_rank() {
    figure "seconds in work" 'hot("work").seconds.value' 0.8 0.1
    figure "imbalance in work" 'hot("work").imbalance.value' 1.5 0.1
    figure "seconds that rank 0 waits" '.ranks[0].mpi_seconds.value' 0.45 0.15
    figure "seconds to gain" '.findings[0].gain_seconds.value' 0.225 0.08
}

# Likewise, while other jobs make the run ten times as long. The advice is that of an idle node.
judge_crowded() {
    check '[.findings[:2][].cause] == ["busy-node", "rank-imbalance"] and .balance.busiest_rank == 1'
    figure "seconds to gain" 'finding("rank-imbalance").gain_seconds.value' 0.225 0.08
}

# Of examples/lopsided.lmp. The truth is the gain by LAMMPS's own table.
judge_lopsided() {
    check '.findings[0] | .kind == "imbalance" and (.text | contains("rank 0 is late"))'
    figure "seconds to gain" '.findings[0].gain_seconds.value' "$(<truth)" 10%
    check 'def top($from; $to): .timeline | .bins as $n | [.costs[] | select(.part != "mpi")] |
            max_by(.seconds[$n * $from | floor:$n * $to | floor] | add) | .name;
        (top(0.15; 0.5) | test("PairLJCut")) and (top(0.8; 1) | test("Dump"))'
}

# judge_replays PERCENT: on the link that was measured with the trace.
judge_replays() {
    replay
    check '.outcome == "ended"'
    figure "seconds predicted" .replay.predicted_seconds.value .replay.measured_seconds.value "$1%"
}

# The truth is the time over the link of link.json.
judge_link() {
    replay --link link.json
    check "$(<truth) > 2 * .replay.measured_seconds.value"
    figure "seconds predicted" .last_node_seconds "$(<truth)" 20%
}

judge_clocks() {
    figure "seconds between the clocks" "$(table traced_ranks 2 | tail -1) / 1e9" 5 0.001
}
