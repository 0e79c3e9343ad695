#!/usr/bin/env bats
# Reports, exports and comparisons of a part of a run.
# shellcheck disable=SC2016

load helpers
export SETTING=$DENSE_SAMPLING

# The functions that libraries work for, but for MPI and the kernel, with their seconds.
CALLERS='def callers: [.costs[] | select(.part == "compute" and .activity and (.name | IN("pack", "unpack")))]
    | group_by(.name) | map({(.[0].name): (map(.seconds.value) | add)}) | add;'

@test "each of two phases has its own caller of memcpy, in reports, exports and comparisons" {
    CC=mpicc.mpich build app two_callers.c
    for sampler in $(samplers); do
        profile "$sampler" -- ./app phases
        check '[.phases[] | [.name, .count, .largest_cost.name]] == [["setup", 1, "pack"], ["solve", 1, "unpack"]] and .selection == null'
        grep -q '^ *solve .* under unpack$' <(full_summary)
        analyse run --phase solve
        check "$CALLERS"'(callers | keys == ["unpack"]) and [.phases[].name] == ["solve"] and .selection.phase == "solve"'
        check '.run.wall_seconds < .selection.run_wall_seconds - 0.9 and (.run.cpu_seconds.value | between(0.5; 0.9))'
        check '(.job_card.overview.duration_seconds - .run.wall_seconds | fabs) < 0.01'
        firn export run --phase setup --format folded >stacks
        grep -q ';pack;' stacks
        lacks "$(<stacks)" unpack
        firn export run --phase solve --format csv -o "$sampler"
        check ".sampling.samples == $(awk -F, 'NR > 1 { sum += $6 } END { print sum }' "$sampler/samples.csv")"
    done
    firn compare run run --phase solve --json >report.json
    check '([.hotspots[].function] | index("unpack") and (index("pack") | not)) and (.base.text | contains("only phase `solve`"))'
    cp run/report.html whole.html
    contains "$(firn report run --phase solve)" run/report-phase-solve.html
    cmp run/report.html whole.html
    contains "$(firn report run --phase solve --no-source)" run/report-no-source-phase-solve.html
}

@test "each of two ranks has its own caller of memcpy" {
    CC=mpicc.mpich build app two_callers.c
    profile auto --trace -- mpirun.mpich -n 2 ./app ranks
    check '.findings[] | select(.text | startswith("Load imbalance")).text | contains("rank 1 is late") and contains("under `unpack`")'
    analyse run --ranks 1
    check "$CALLERS"'(callers | keys == ["unpack"]) and [.ranks[].rank] == [1] and .balance == null'
    check 'call("MPI_Barrier").count == 1 and .trace.calls == 3'
    analyse run --ranks 0
    check "$CALLERS"'callers | keys == ["pack"]'
    firn export run --ranks 0 --format perfetto | jq -e '[.traceEvents[] | select(.cat).pid] | unique == [1]'
    exits 1 firn export run --ranks 0 --format chakra -o traces 2>message
    grep -q 'needs all ranks' message
}

@test "phases that take turns every few milliseconds keep their samples and calls apart" {
    CC=mpicc.mpich build app two_callers.c
    profile auto --trace -- mpirun.mpich -n 2 ./app steps
    check '[.phases[] | [.name, .count, .ranks]] == [["pcontrol-1", 100, 2], ["pcontrol-2", 100, 2]]'
    analyse run --phase pcontrol-1
    check "$CALLERS"'(callers | .pack > 30 * (.unpack // 0)) and .mpi.calls == [] and .trace.collectives == []'
    analyse run --phase pcontrol-2
    check "$CALLERS"'(callers | .unpack > 30 * (.pack // 0)) and (call("MPI_Allreduce") | [.count, .bytes] == [200, 1600])'
    check '.trace.collectives[0].count == 100'
}

@test "a phase in which a rank only waits is blamed on the work before it" {
    CC=mpicc.mpich build app two_callers.c
    profile auto -- mpirun.mpich -n 2 ./app late
    analyse run --phase pcontrol-2
    check 'any(.findings[].text; test("^Rank 1 spends .* enter the phase later")) and all(.findings[].text; contains("Even the busiest") | not)'
}

@test "phases whose names differ only in odd characters have pages of their own" {
    profile auto -- sh -c 'for name in a/b "a b" a_b; do firn annotate "$name"; sleep 0.05; done'
    for name in a/b "a b" a_b; do firn report run --phase "$name" >/dev/null; done
    is "$(find run -regex 'run/report-phase-a_b[-0-9a-f]*.html' | wc -l)" 3
}

@test "two ranges of time add up to the run, and a traced one can be replayed" {
    CC=mpicc.mpich build app two_callers.c
    profile auto --trace -- mpirun.mpich -n 2 ./app steps
    local middle
    middle=$(ask '.phases[0].start_seconds + 0.6')
    firn report run --json --to "$middle" >first.json
    firn report run --json --from "$middle" >second.json
    check '[$first[0], $second[0]] as $parts | .sampling.samples as $all | ([$parts[].sampling.samples] | add | near($all; 2))
        and ([$parts[] | call("MPI_Allreduce").count] | (add | near(200; 2)) and all(. > 0))
        and [$parts[] | [.mpi.calls[].name] | index("MPI_Init") != null] == [true, false]' --slurpfile first first.json --slurpfile second second.json
    firn export run --from "$middle" --format chakra -o traces
    firn simulate traces/app --no-records --json | jq -e --slurpfile part second.json '.outcome == "ended" and .collectives[0].count == $part[0].trace.collectives[0].count'
}

@test "with --delay and --duration, the report is of the time that was sampled" {
    build app three_parts.c
    profile auto --delay 500ms --duration 0.5 -- ./app 1.5 1
    check 'undegraded and (.run.wall_seconds | near(0.5; 0.01)) and .selection.run_wall_seconds > 1.4 and gap("--delay")'
    check '.run.cpu_seconds.value | at_most(0.6)'
    analyse run --from 0.5 --to 0.7
    check 'gap("a new run tells") | not'
    analyse run --from 0 --to end
    check '.selection == null and .run.cpu_seconds.value > 1.4 and gap("only the time from") and (gap("too short") | not)'
    firn run -q -o whole -- ./app 0.7 1
    exits 3 firn compare whole run --fail-above 5 --json >report.json
    check '.seconds.new > 1.4 and .hotspots == [] and any(.warnings[]; contains("costs are not compared"))'
    profile auto --delay 60 -- ./app 0.3 1
    check 'gap("ended within --delay") and (gap("too short") | not)'
}

@test "a part of a run of format 1 has what that recorded, and the run stays as it is" {
    cp -r "$ROOT/tests/runs/format-1-parallel" run
    analyse run --from 0.5 --ranks 1
    check '.hotspots != [] and .mpi.calls == [] and gap("does not tell when each MPI call") and .ranks[0].mpi_seconds.value > 0'
    analyse run --ranks 1
    check 'call("MPI_Isend").bytes == 62914560 / 2'
    diff -r run "$ROOT/tests/runs/format-1-parallel"
}

@test "the trace of a phase that recurs lasts no longer than the phase" {
    cp -r "$ROOT/tests/runs/format-2-phases" run
    analyse run --phase pcontrol-1
    check '.trace.text == "Trace: 0 calls in 435 ms."'
}

@test "a selection that is malformed, or not in the run, is refused with its remedy" {
    cp -r "$ROOT"/tests/runs/format-1{,-simulated} .
    local words
    while IFS='|' read -r status_wanted words message; do
        read -ra words <<<"$words"
        for command in "report" "export --format folded" "compare format-1"; do
            # shellcheck disable=SC2086
            run firn $command "${words[@]}"
            is "$status" "$status_wanted"
            contains "$output" "$message"
        done
    done <<'END'
2|format-1 --from 1,5|not a time after the launch
2|format-1 --from 2 --to 1|--to must be later than --from
2|format-1 --ranks a|not a list such as 0-3,7
1|format-1 --ranks 4|4 is not among 0-0
1|format-1 --from 100|its recording lasts
1|format-1 --phase solve|mark phases with 'firn annotate'
1|format-1-simulated --from 1|is a simulation
END
}
