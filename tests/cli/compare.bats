#!/usr/bin/env bats
# `firn compare` and `firn export`.
# shellcheck disable=SC2016

load helpers
load simulation

@test "a planted slowdown is named across a rebuild, and its threshold sets the exit code" {
    build app three_parts.c
    printf '[sampling]\nwaits = false\n' >firn.toml # what other jobs take would not fit the wall times below
    firn run -q -o base -- ./app 0.6 1
    mkdir moved
    (echo && cat "$PROGRAMS/three_parts.c") >moved/three_parts.c
    gcc -O1 -g -I"$PROGRAMS" moved/three_parts.c -o app
    firn run -q -o new -- ./app 0.6 4
    # Wall times depend on the machine's load.
    sed -i 's/"wall_seconds": [0-9.]*/"wall_seconds": 1/' {base,new}/manifest.json
    run firn compare base new --fail-above 200
    ((status == 3))
    contains "$output" '`middle` changes most'
    contains "$output" "The commands differ"
    firn compare base new --json --fail-above 400 >report.json
    check '[.hotspots[] | select(.file) | .name] | sort == ["first", "last", "middle"]'
    check '.hotspots[0].time_changed and has("regression") and .regression == null'
    firn compare new base --fail-above 5
}

@test "a report and a comparison come as Markdown, without a page" {
    cp -r "$ROOT"/tests/runs/format-1{,-counted,-simulated} .
    firn report format-1-counted --markdown >report.md
    is "$(head -1 report.md)" "# Run kernels"
    contains "$(<report.md)" '1. `single_axpy` takes 87.1%'
    contains "$(<report.md)" '| 87.1% | ±1.8 | ████████▊ | 1.19 s | single_axpy | kernels.c:31 | memory-bound'
    [[ ! -e format-1-counted/report.html ]]
    contains "$(firn report format-1-simulated --markdown)" '| 100Gb/s | 825 ms |'
    exits 3 firn compare format-1-counted format-1 --markdown --fail-above 5 >change.md
    contains "$(<change.md)" '| wall time | 1.38 s | 3.01 s |'
    contains "$(<change.md)" '> **warning:** The commands differ'
    exits 2 firn report format-1 --markdown --json
    exits 2 firn compare format-1 format-1 --markdown --json
}

@test "in a pipe, a comparison is wrapped like a summary, and loses nothing" {
    cp -r "$ROOT"/tests/runs/format-2-{loops,waits} .
    firn compare format-2-loops format-2-waits --json >report.json
    firn compare format-2-loops format-2-waits | cat >text
    (($(wc -L <text) <= 100))
    check '[.text, .hotspots_text, .advice.text // empty, .warnings[]] | any(length > 100) and all(inside($text))' \
        --arg text "$(tr -s ' \n' ' ' <text)"
}

@test "simulations are compared; other machines, failures and bad arguments are told" {
    traces collective --ranks 4
    firn simulate t -o fast --bandwidth 2GB/s --latency 0 >/dev/null
    firn simulate t -o slow --bandwidth 1GB/s --latency 0 >/dev/null
    run firn compare fast slow --fail-above 99%
    ((status == 3))
    firn compare fast slow --json >report.json
    check '(.seconds.change | near(1; 1e-4)) and (.collectives[0].change | near(1; 1e-4)) and .hotspots == []'
    firn run -q -o good -- sh -c 'exit 0'
    run firn run -q -o bad -- sh -c 'exit 1'
    sed -i 's/"cpu_name": ".*"/"cpu_name": "other"/' bad/manifest.json
    run firn compare good bad
    contains "$output" "The machines differ"
    contains "$output" "The new run failed"
    run firn compare good bad --fail-above 5,5
    ((status == 2))
    run firn compare good absent
    ((status == 1))
}

@test "pprof and flamegraph.pl read the exports, with the run's totals" {
    build app three_parts.c
    profile auto -- ./app 0.6 1
    local pprof=("$ROOT"/build/servers/usr/lib/go-*/pkg/tool/*/pprof)
    firn export run --format pprof -o profile.pb.gz
    "${pprof[0]}" -top -sample_index=samples profile.pb.gz >top
    check ".sampling.samples == $(grep -o 'of [0-9]* total' top | cut -d' ' -f2)"
    "${pprof[0]}" -top -unit=ns profile.pb.gz >top
    check "(.sampling.seconds * 1e9 | near($(grep -o 'of [0-9]*ns total' top | tr -dc 0-9); 2))
        and (hot(\"middle\").seconds.value * 1e9 | near($(awk '$NF == "middle" { print $1 + 0 }' top); 1e4))"
    "${pprof[0]}" -traces profile.pb.gz | grep -A1 ' first$' | grep -q ' main$'
    firn export run --format folded | perl "$ROOT"/build/servers/usr/share/perl5/Devel/NYTProf/flamegraph.pl >flames.svg
    check ".sampling.seconds * 1e6 | near($(grep -o '<title>all ([0-9,]*' flames.svg | tr -dc 0-9); 1)"
    firn export run --format csv -o tables
    check ".sampling.samples == $(/usr/bin/python3 -c 'import csv; print(sum(int(row["count"]) for row in csv.DictReader(open("tables/samples.csv"))))')"
    grep -q '^first,app,.*three_parts.c,' tables/hotspots.csv
    for format in chakra records; do
        run firn export run --format $format -o out
        contains "$output" "--trace"
    done
    run firn export run --format csv
    ((status == 2))
}

@test "a trace's exports hold its calls and bytes" {
    CC=mpicc.mpich build app mpi_patterns.c
    profile auto --trace --name '../a"b' -- mpirun.mpich -n 3 ./app
    firn export run --format perfetto -o trace.json
    check '$trace[0].traceEvents as $all | .trace.calls == ([$all[] | select(.cat == "mpi").args.calls] | add)
        and ([$all[] | select(.ph == "f").args.bytes] | add) == 300060 and .sampling.samples == ([$all[].args.all_samples] | add)' --slurpfile trace trace.json
    firn export run --format chakra -o traces
    # With a tag in front, each frame is a field of one message.
    /usr/bin/python3 -c 'import sys
data, at = open(sys.argv[1], "rb").read(), 0
while at < len(data):
    start, size, shift = at, 0, 0
    while not shift or data[at - 1] & 128:
        size, shift, at = size | (data[at] & 127) << shift, shift + 7, at + 1
    at += size
    sys.stdout.buffer.write(b"\n" + data[start:at])' 'traces/_._a"b.0.et' | protoc --decode_raw >decoded
    is "$(awk '/^  3: / { type = $2 } /"comm_size"/ { getline; if (type == 5) sum += $2 } END { print sum }' decoded)" 100020
    firn export run --format records -o measured
    firn simulate run -o replayed >/dev/null
    diff <(cd measured && head -n1 ./*.csv) <(cd replayed/records && head -n1 ./*.csv)
    is "$(tail -n +2 measured/*-perf-0.csv | cut -d, -f11 | jq -s add),$(tail -n1 measured/*-cdf-0.csv | cut -d, -f2-)" 300060,1,1,1,1,1
    firn export replayed --format perfetto | jq -e '[.traceEvents[] | select(.ph == "b").name] == ["Broadcast", "Barrier"]'
}

@test "a run that failed or was cut short never passes the gate" {
    build app burn.c
    firn run -q -o good -- ./app 0.3
    exits 139 firn run -q -o crashed -- sh -c './app 0.01; kill -SEGV $$'
    exits 1 firn run -q -o failed -- ./app 0.01 1
    firn run -q -o cut -- ./app 0.01
    jq '.ending.seen = false' cut/manifest.json >edited
    mv edited cut/manifest.json
    firn compare good good --fail-above 5
    for run in crashed failed cut; do
        firn compare good $run
        exits 3 firn compare good $run --fail-above 5 --json >report.json 2>message
        grep -q 'cannot pass: the new run' message
        check '.regression | startswith("the new run")'
        exits 3 firn compare $run good --fail-above 1e9
    done
}

@test "more ranks give a speed-up and an efficiency, and no row names the insides of MPI or libc" {
    CC=mpicc.mpich build app two_callers.c
    firn run -q -o one -- mpirun.mpich -n 1 ./app ranks
    firn run -q -o two -- mpirun.mpich -n 2 ./app ranks
    firn compare one two --json >report.json
    check '(.seconds.base / .seconds.new) as $speedup | .scaling | (.speedup | is($speedup)) and (.efficiency | is($speedup / 2))'
    check 'all(.hotspots[]; .activity or (.name | IN("pack", "unpack", "has_time_left", "seconds_on"))) and any(.totals[]; .name == "kernel time")'
    check 'any(.hotspots[]; .function == "unpack" and .time_changed and .seconds.base == 0)'
    contains "$(firn compare one two)" 'The base, `one`, takes'
}
