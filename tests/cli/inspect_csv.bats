#!/usr/bin/env bats
# `firn inspect` on CSV exports.
# shellcheck disable=SC2016

load helpers
load servers

# inspect ARGUMENT...: of the export in ./csv, into report.json.
inspect() {
    firn inspect --csv-dir csv job 1001 "$@" >report.json
}

# column_sum FILE METRIC EXPRESSION: over that metric's columns, of `first`, `last` and `sum`.
column_sum() {
    awk -F, -v metric="$2" 'NR == 1 { split($0, names) } $1 !~ /^20/ { next }
        { for (i = 2; i <= NF; i++) if (names[i] == metric && $i != "") { if (!(i in firsts)) firsts[i] = $i; lasts[i] = $i; sums[i] += $i } }
        END { for (i in firsts) { first = firsts[i]; last = lasts[i]; sum = sums[i]; total += '"$3"' } printf "%.0f\n", total }' "$1"
}

same_card() {
    firn inspect --csv-dir "$1" job 1001 report "${@:2}" | without_envelope | diff <(without_envelope <report.json) -
}

# refused DIRECTORY WORDS
refused() {
    run --separate-stderr firn inspect --csv-dir "$1" job 1001 report
    ((status == 2))
    contains "$(jq -r .error <<<"$output")" "$2"
}

# saved_as NAME FILTER...: a copy of ./csv, with each file through the filter.
saved_as() {
    mkdir "$1"
    for file in csv/*.csv; do
        "${@:2}" <"$file" >"$1/${file#*/}"
    done
}

@test "the reference cases match Omnistat's answers, but for the unit of CPU utilization and the count of GPUs" {
    local cases=$ROOT/../shared/cases/job-report words flags
    [[ -d $cases ]] || skip "the reference answers are not beside this checkout"
    for case in "$cases"/*; do
        read -ra words <"$case/args"
        read -ra flags <<<"$(cat "$case/flags" 2>/dev/null)"
        make_job "${words[@]}" --out "${case##*/}"
        firn inspect --csv-dir "${case##*/}" job "${words[1]}" report "${flags[@]}" >report.json
        run /usr/bin/python3 "$cases/../../tools/diff_report.py" "$case/expected-csv.json" report.json
        contains "$output" 'expected "%", got "cores"'
        run grep -v 'unit: expected "%", got "cores"\|^overview.num_gpus: expected null' <<<"$output"
        [[ -z $output ]]
    done
}

@test "gauges, counters and the text of the JSON are right for a job that can be worked by hand" {
    mkdir csv
    printf '%s\n' metric,rocm_utilization_percentage,,omnistat_network_rx_bytes instance,é,b,b card,0,0, timestamp,,, \
        '2026-08-03 12:00:00,10,30,100' '2026-08-03 12:00:05,20,,600' '2026-08-03 12:00:10.5,20,70,1150' >csv/a.csv
    inspect report
    check 'row("Utilization") | .n == 5 and .mean == 30 and .cv == 0.6992 and [.percentiles[]] == [12, 20, 20, 30, 62]'
    check 'row("RX").total == 1050 and row("RX rate").mean == 100 and .stats.variance.by_node[0].all == {"b": 50, "é": 16.6667}'
    check 'keys_unsorted == ["jobid", "generated_at", "data_source", "overview", "stats", "health", "query_stats"]'
    grep -qF '    "end_time": "2026-08-03T12:00:10.500000+00:00",' report.json
    grep -qF '"mean": 30.0,' report.json
    grep -qF '"n": 5,' report.json
    grep -qF '"\u00E9"' report.json
}

@test "a counter that starts again adds up to what it would have, less one step" {
    make_job --out whole
    make_job --net-reset --out csv
    inspect stats
    local total
    total=$(column_sum whole/omnistat-network.csv omnistat_network_rx_bytes 'last - first')
    check "(row(\"RX\") | .total == $total and .resets == 3) and row(\"RX rate\").n == 2"
}

@test "bad zeros and a reset in hardware counters change no total" {
    make_job --hw-counters --out whole
    make_job --hw-counters --counter-reset --spurious-zero --out csv
    inspect stats
    local total
    total=$(column_sum whole/omnistat-rocprofiler.gpu.csv omnistat_hardware_counter 'last - first')
    check "([.hardware_counters.rows[].total] | add / $total | near(1; 0.002)) and (.hardware_counters.rows[0].monotonic | not)"
}

@test "one GPU of 512 at half utilization is named, though the variation is under the threshold" {
    make_job --nodes 64 --gpus 8 --minutes 5 --interval 10 --straggler --out csv
    inspect stats
    local slowest
    slowest=$(awk -F, 'NR == 2 { split($0, nodes) } NR == 3 { split($0, cards) }
        NR == 15 { for (i = 2; i <= 513; i++) if ($i < 60) print nodes[i] " GPU " cards[i] }' csv/omnistat-rocm.gpu.csv)
    check '[.variance.by_gpu[].label] | index("Utilization") == null'
    check "[.variance.outliers[] | select(.label == \"Utilization\") | \"\(.instance) GPU \(.card) \(.direction)\"] == [\"$slowest low\"]"
    contains "$(firn inspect --csv-dir csv job 1001 report --format markdown)" "- ${slowest/ /: } Utilization low"
}

@test "multiplexed counters, and those of some GPUs, are scaled and marked; F8 counts" {
    make_job --multiplexed --out csv
    printf '%s\n' metric,omnistat_hardware_counter, instance,node001,node002 card,0,0 name,SQ_INSTS_VALU_MFMA_MOPS_F8, timestamp \
        '2026-08-03 12:00:00,0,0' '2026-08-03 12:10:00,10,30' >csv/some.csv
    inspect stats
    local total
    total=$(column_sum csv/omnistat-rocprofiler.gpu.csv omnistat_hardware_counter sum)
    check "[.hardware_counters.rows[0, 2]] | (map(.total) | add / $total | near(1; 1e-9)) and all(.estimated and (.time_coverage | near(0.5; 0.005)))"
    check '.hardware_counters.rows[0].total / 2.16e12 | near(1; 0.03)'
    check '.hardware_counters | .rows[1].gpu_coverage == 0.25 and (.flops[0] | .precision == "f8" and .total_flops == 512 * 160 and .estimated)'
}

@test "the cache heeds the window and the files, and nothing is written to the input" {
    make_job --out csv
    find csv -printf '%p %T@\n' >before
    inspect info --cache-dir cache --start 2026-08-03T12:00:00 --end 2026-08-03T12:02:00
    inspect info --cache-dir cache --start 2026-08-03T12:00:00 --end 2026-08-03T12:09:00
    check '.duration_seconds == 540 and .query_stats.total_queries > 0'
    inspect info --cache-dir cache --start 2026-08-03T12:00:00 --end 2026-08-03T12:09:00
    check '.duration_seconds == 540 and .query_stats.total_queries == 0'
    find csv -printf '%p %T@\n' | cmp - before
    touch csv/omnistat-host.csv
    inspect info --cache-dir cache --start 2026-08-03T12:00:00 --end 2026-08-03T12:09:00
    check '.query_stats.total_queries > 0'
}

@test "a run needs no cache, and gets none" {
    run --separate-stderr firn inspect --run "$ROOT/tests/runs/format-1-parallel" --cache-dir cache info
    ((status == 0))
    [[ -z $stderr && ! -e cache ]]
}

@test "a fixed window keeps all else that is discovered" {
    make_job --csv-extras --out csv
    inspect report --start 2026-08-03T14:01:00+02:00 --end '2026-08-03 12:06:00'
    check '.overview | .num_nodes == 2 and .num_gpus == 8 and .user == "user1" and .sampling_interval == 5 and .omnistat_version == "1.14.0"'
    check 'row("Utilization").n == 8 * 61 and .health.data_collection.total_gaps == 0'
}

@test "gaps count by node; GPUs are counted; unchecked health is said; CPU is in cores" {
    make_job --gaps --nodes 4 --gpus 8 --out csv
    inspect report
    check '.health.data_collection | .nodes_with_gaps == 2 and .total_gaps == 3 and .reporting_nodes == 4'
    check '.overview.num_gpus == 32 and .health.health.checks_without_data == ["ras", "push_exceeded", "push_trend"]'
    check 'row("CPU utilization") | .unit == "cores" and (.percent.mean / .mean * 128 / 100 | near(1; 1e-4))'
    contains "$(firn inspect --csv-dir csv job 1001 report --format markdown)" "| Memory errors (ECC) | not checked |"
}

@test "a gap is named with its node and time, spoils no total, and makes no GPU look slow" {
    make_job --nodes 8 --gpus 2 --minutes 6 --vendor --out whole
    make_job --nodes 8 --gpus 2 --minutes 6 --vendor --gaps --out csv
    firn inspect --csv-dir whole job 1001 report >whole.json
    inspect report
    check '[.health.data_collection.gaps[] | [.instance, .start_time[11:19], .duration_seconds, .labels]] ==
        [["node001", "12:00:50", 90, null], ["node002", "12:02:05", 90, null], ["node001", "12:04:15", 90, null]]'
    check '[., $whole[0]] | map([(.stats.counters | map(.total)), (.stats.variance.outliers | map([.instance, .card, .label]))]) | .[0] == .[1]' \
        --slurpfile whole whole.json
    check '.health.health | .status == "incomplete" and .indicators == []'
    lacks "$(firn inspect --csv-dir csv job 1001 report --format markdown | sed -n '/^## Variance/,/^## Data/p')" Utilization
    rm -r csv
    make_job --nodes 8 --gpus 2 --minutes 6 --gaps --straggler --annotations --csv-extras --out csv
    inspect report --phase 'solve n=4096'
    check '.overview.duration_seconds == 210 and .health.health.indicators == []'
    inspect stats
    check '[.variance.outliers[] | select(.label == "Utilization" and .axis == "by_gpu")] | length == 1'
}

@test "nodes whose GPUs never report are alarms, and a counter that reads 0 for a while adds nothing" {
    make_job --nodes 3 --out csv
    inspect report
    mv report.json whole.json
    saved_as zeros awk -F, -v OFS=, 'NR == 1 { split($0, names) } NR > 60 && NR < 64 && names[2] ~ /rx/ { $2 = "0.0" } 1'
    firn inspect --csv-dir zeros job 1001 report >report.json
    check 'row("RX") | .total == ($whole[0] | row("RX").total) and .coverage.dropped_samples == 3' --slurpfile whole whole.json
    sed -i '2s/node00[12]/node003/g' csv/omnistat-rocm.gpu.csv
    inspect report
    check '[.health.health.indicators[] | [.name, .instance]] == [["no_gpus", "node001"], ["no_gpus", "node002"]]'
    check '.health.health.status == "warning" and (row("Temperature").coverage | .reporting == 4 and .expected == 12)'
}

@test "local times that go back an hour are resolved, or refused with the cause" {
    make_job --minutes 90 --interval 60 --start 2026-10-25T01:20:00 --out csv
    inspect report
    saved_as local sed 's/^\(2026-10-25\) 02/\1 01/'
    saved_as newest sh -c "sed 's/^\(2026-10-25\) 02/\1 01/' | tee whole | grep -v ^20; grep ^20 whole | tac"
    for form in local newest; do
        firn inspect --csv-dir $form job 1001 report >other.json
        jq -e '.warnings | length == 1 and (.[0] | contains("go back an hour"))' other.json
        jq 'del(.warnings)' other.json | without_envelope | diff <(jq . report.json | without_envelope) -
    done
    sed -i '/ 01:[2-5]/d' local/omnistat-host.csv
    refused local "do not show on which side of that they lie"
    saved_as sorted sh -c "sed 's/^\(2026-10-25\) 02/\1 01/' | tee whole | grep -v ^20; grep ^20 whole | sort"
    refused sorted "the clocks went back, export them in UTC"
    saved_as spring sed 's/^\(2026-10-25\) 02/\1 03/'
    contains "$(firn inspect --csv-dir spring job 1001 info | jq -r '.warnings[]')" "leap an hour at 2026-10-25T02:00"
}

@test "a job that is not there, a missing directory and misuse have their own errors and codes" {
    make_job --csv-extras --jobid 7 --out csv
    refused csv "Job ID not found in the data source"
    refused nowhere "cannot open the directory 'nowhere'"
    run firn inspect --csv-dir csv job 7
    ((status == 1))
    jq -e .error <<<"$output"
    for words in "job 7 report --frobnicate" "job 7 summary" "job 7 info --verbose" "job 7 timeseries" "job 7 info --interval 0"; do
        # shellcheck disable=SC2086
        run --separate-stderr firn inspect --csv-dir csv $words
        ((status == 2))
        [[ -z $output ]]
    done
    firn inspect --csv-dir csv db info >report.json
    check '.jobs == [{jobid: "7", start_time: "2026-08-03T12:00:00+00:00", end_time: "2026-08-03T12:10:05+00:00",
        approximate_duration_hours: 0.2, num_nodes: 2, user: "user1", partition: "gpu"}] and .num_hosts == 2'
}

@test "an iteration's parts add up to its length" {
    make_job --out csv
    inspect iterations
    check '.num_iterations == 3 and .step == "5.0" and .summary.duration_range == [145, 145]'
    check 'all(.iterations[]; .time_above_80pct == {seconds: 145, percent: 100} and (.mean_utilization | near(94; 2)))'
}

@test "an uncorrectable error is critical, and MI300A is not MI300X" {
    make_job --ras --csv-extras --out csv
    sed -i 's/MI300X/MI300A/g' csv/extra-version.gpu.csv
    inspect report
    check '.health.health | .status == "critical" and [.indicators[].severity] == ["info", "warning", "critical"]'
    check '.overview.gpu_architecture == ["MI300A"]'
}

@test "timeseries filters by node, card and label, and a query says that it needs a server" {
    make_job --out csv
    inspect timeseries --metric omnistat_network_rx_bytes --node node002 --label 'interface=cxi\d{1,2}' --label device_class=cxi
    check '.num_series == 2 and (.series[1] | .labels.interface == "cxi1" and .labels.__name__ and .num_points == 122 and (.values[0] | endswith(".0")))'
    for pattern in '[\w-]+1' '\D+1' '[^\s]+1'; do
        inspect timeseries --metric omnistat_network_rx_bytes --node node002 --label "interface=$pattern" --label device_class=cxi
        check '[.series[].labels.interface] == ["cxi1"]'
    done
    inspect timeseries --metric rocm_sclk_clock_mhz --card 1 --label instance=node
    check '.series == []'
    inspect query --promql up
    check '.error | contains("server")'
}

@test "files as people save them give the same card" {
    make_job --vendor --proc-io --minutes 2 --start 2026-08-23T23:59:00 --out csv
    inspect report
    saved_as german sed -E '1s/^/\xef\xbb\xbfsep=;\r\nJob 1001\r\n\r\n/; s/,/;/g; s/([0-9])\.0(;|$)/\1\2/g; s/([0-9])\.([0-9])/\1,\2/g
        s/^(....)-(..)-(..)/\3.\2.\1/; s/$/\r/'
    saved_as american sed -E 's/^(....)-0(.)-(..) 23:(.*)/\2\/\3\/\1 11:\4/; s/^(....)-0(.)-(..) 00:(.{5})/\2\/\3\/\1 12:\4 AM/; s/( 11:.{5})/\1 PM/'
    saved_as quoted sed -E 's/[^,]+/"&"/g; s/^"(metric|instance|timestamp)/\U&/; $s/$/\n,,\n/'
    saved_as tabs sh -c "tr , '\t' | iconv -t UTF-16"
    saved_as reversed sh -c 'tee whole | grep -v ^20; grep ^20 whole | tac'
    saved_as worded sed '1s/_/ /g'
    saved_as mac tr '\n' '\r'
    for form in german american quoted tabs reversed worded mac; do
        same_card $form
    done
}

@test "an encoding that no byte-order mark names is refused, unless only a title has it" {
    make_job --minutes 2 --out csv
    inspect report
    for encoding in UTF-16LE UTF-16BE UTF-32; do
        saved_as $encoding iconv -t $encoding
        refused $encoding ".csv: line 1: it has a zero byte, so it is neither UTF-8 text nor UTF-16 with a byte-order mark; save the file as UTF-8"
    done
    saved_as label sed 's/^instance,/&\xe9/'
    refused label ".csv: line 2: the byte 0xe9 is not UTF-8; save the file as UTF-8"
    saved_as odd sh -c 'iconv -t UTF-16 | head -c 21'
    refused odd ".csv: line 1: the UTF-16 is cut short"
    saved_as title sed '1s/^/\xdcbersicht\n/'
    same_card title
}

@test "in dcgm-exporter's columns an empty cell is no label, also after a spreadsheet" {
    mkdir csv
    printf '%s\n' metric,DCGM_FI_DEV_GPU_TEMP,DCGM_FI_DEV_GPU_TEMP instance,n:9400,n:9400 gpu,0,1 hpc_job,1001, timestamp,, \
        '2026-08-03 12:00:00,60,30' '2026-08-03 12:00:05,9223372036854775794,30' '2026-08-03 12:00:10,62,30' >csv/a.csv
    inspect report
    check '.overview.num_gpus == 1 and (row("Temperature") | .mean == 61 and .coverage.dropped_samples == 1)'
    saved_as spreadsheet sed 's/$/,/; s/9223372036854775794/9.22337E+18/; s/_/ /g'
    same_card spreadsheet
}

@test "what is ambiguous, rounded or cut gets a message with the file, the line and the remedy" {
    make_job --minutes 2 --out csv
    inspect report
    saved_as slashes sed -E 's/^(....)-(..)-(..)/\3\/\2\/\1/'
    refused slashes "omnistat-host.csv: line 4: in '03/08/2026 12:00:00' the day or the month may come first; pass --date-order"
    same_card slashes --date-order dmy
    saved_as minutes sed -E 's/^(.{10} ..:..):../\1/'
    refused minutes "dropped the seconds"
    saved_as rounded sed -E 's/,([1-9])([0-9]{5})[0-9]{7}\.0/,\1.\2E+12/g'
    refused rounded "a spreadsheet has rounded omnistat_network_rx_bytes"
    saved_as words sed '8s/,[^,]*/,high/'
    refused words "line 8: 'high', under"
    for bytes in -3 -40 60; do
        saved_as "cut$bytes" head -c $bytes
        refused "cut$bytes" "cut short"
    done
    sed -i '15,$d' csv/omnistat-network.csv
    inspect report
    check '.warnings[0] | test("network.csv. ends .* before the others")'
}

@test "a comment hides no rows and cuts none, and short rows claim no memory" {
    mkdir csv open wide
    printf '%s\n' metric,rocm_utilization_percentage instance,a card,0 timestamp \
        '2026-08-03 12:00:00,10.5' '2026-08-03 12:00:05,20.5' '2026-08-03 12:00:10,29' >csv/a.csv
    sed '6i# slow, "why' csv/a.csv >open/a.csv
    refused open "line 6: a quote is never closed"
    printf '# the end' >>csv/a.csv
    inspect report
    check 'row("Utilization") | .n == 3 and .mean == 20'
    awk 'BEGIN { printf "metric"; for (i = 0; i < 10000; i++) printf ",a,b"; print "\ntimestamp"
        for (i = 0; i < 2000; i++) print 1787486405 + i }' >wide/a.csv
    refused wide "far fewer values than the header has columns"
}

@test "a hostile job ID or label stays text in Markdown, the page and the cache" {
    local hostile=$'../x</script><img src=x>|[a](b)\e[2J'
    make_job --annotations --csv-extras --jobid "$hostile" --out csv
    sed -i 's/setup/<b>|*/; s/node001/=<i>/g' csv/*.csv
    firn inspect --csv-dir csv --cache-dir cache job "$hostile" info >report.json
    check '.jobid == $id and .hosts[0] == "=<i>"' --arg id "$hostile"
    [[ $(find . -name '*.info.json') == ./cache/* ]]
    firn inspect --csv-dir csv job "$hostile" report --format markdown >card.md
    contains "$(<card.md)" '| Job ID | ../x&lt;/script&gt;&lt;img src=x&gt;\|\[a\](b)\\x1b\[2J |'
    contains "$(<card.md)" '| &lt;b&gt;\|\* |'
    lacks "$(firn inspect --csv-dir csv job "$hostile" report --format html)" '<img src=x>'
}

@test "a steady gauge with one dip is not said to have a mean apart from its typical value" {
    # power READINGS_AT_100_W: of 400, while the others are at 300 W.
    power() {
        mkdir "dip-$1"
        awk -v low="$1" 'BEGIN { print "metric,rocm_average_socket_power_watts\ninstance,n\ncard,0\ntimestamp"
            for (i = 0; i < 400; i++) print 1780000000 + 10 * i "," (i < low ? 100 : 300) }' >"dip-$1/a.csv"
        firn inspect --csv-dir "dip-$1" job 1 report --format markdown
    }
    lacks "$(power 1)" "The mean differs"
    contains "$(power 120)" "The mean differs"
}
