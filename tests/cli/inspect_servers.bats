#!/usr/bin/env bats
# `firn inspect` on real VictoriaMetrics and Prometheus.
# shellcheck disable=SC2016,SC2154

load helpers
load servers

RICH=(--nodes 3 --gpus 2 --minutes 10 --straggler --hot-gpu --xgmi --vendor --proc-io --gaps --stagger --ras --slow-push
    --annotations --fom --kernels 2 --hw-counters --counter-reset --job-steps --odd-zero-power)
HOSTILE='x"} or up{a=~".*\|'

# nvidia_node NAME ADDRESS: GPUs 0 and 1 are job 77's, GPU 2 another's. 61 samples, 10 s apart.
nvidia_node() {
    awk -v host="$1" -v address="$2" 'function put(name, labels, value) { printf "%s{%s} %.0f %d000\n", name, labels, value, 1780000000 + 10 * t }
    function each(name, labels, first, step) { for (t = 0; t <= 60; t++) put(name, labels, first + step * t) }
    BEGIN {
        for (gpu = 0; gpu < 3; gpu++) {
            labels = sprintf("instance=\"%s:9400\",Hostname=\"%s\",gpu=\"%d\",hpc_job=\"%d\",modelName=\"NVIDIA H100\",DCGM_FI_DRIVER_VERSION=\"550.1\"", address, host, gpu, gpu < 2 ? 77 : 78)
            each("DCGM_FI_DEV_GPU_UTIL", labels, gpu < 2 ? 90 : 5, 0)
            each("DCGM_FI_DEV_FB_USED", labels, 10000, 100)
            each("DCGM_FI_DEV_FB_FREE", labels, 69000, -100)
            each("DCGM_FI_DEV_FB_RESERVED", labels, 1000, 0)
            each("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", labels, 5e9, 3e6)
            for (t = 0; t <= 60; t++) put("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", labels, t == 60 && gpu > 0)
        }
        labels = sprintf("instance=\"%s:9100\"", address)
        for (cpu = 0; cpu < 2; cpu++) {
            each("node_cpu_seconds_total", labels ",mode=\"user\",cpu=\"" cpu "\"", 100, 6)
            each("node_cpu_seconds_total", labels ",mode=\"idle\",cpu=\"" cpu "\"", 100, 4)
        }
        each("node_network_receive_bytes_total", labels ",device=\"lo\"", 0, 7777)
        each("node_network_receive_bytes_total", labels ",device=\"eth0\"", 0, 1000)
        each("node_infiniband_port_data_received_bytes_total", labels ",device=\"mlx5_0\"", 0, 9000)
        each("node_disk_read_bytes_total", labels ",device=\"sda\"", 0, 10)
        each("node_disk_read_bytes_total", labels ",device=\"dm-0\"", 0, 10)
        each("node_rapl_package_joules_total", labels ",index=\"0\"", 0, 1500)
    }'
}

# Jobs on the same nodes at different times. Prometheus takes too few samples at once for the long one.
setup_file() {
    local samples=$BATS_FILE_TMPDIR/samples
    {
        make_job "${RICH[@]}" --format prom --out -
        make_job --jobid next --start 2026-08-03T12:10:05 --minutes 2 --format prom --out -
        make_job --jobid long --start 2024-05-01T12:00:17 --nodes 1 --gpus 2 --minutes 110 --interval 10 --kernels 2 --annotations --fom --format prom --out - |
            sed 's/,interval_secs="10.0"//'
        printf 'rocm_ras_umc_uncorrectable_count{instance="node001",card="1"} %s\n' '0 1714564817000' '0 1714571397000' '1 1714571407000'
        make_job --jobid "$HOSTILE" --start 2026-07-01T00:00:00 --nodes 1 --gpus 1 --minutes 1 --format prom --out -
        for metric in 'rmsjob_info{jobid="fast",instance="n"}' 'rocm_utilization_percentage{instance="n",card="'{0,1}'"}'; do
            awk -v metric="$metric" 'BEGIN { for (i = 0; i <= 100000; i++) printf "%s %d %.0f\n", metric, i % 2, 1770000000000 + 500 * i }'
        done
        nvidia_node gpu1 10.0.0.1
        nvidia_node gpu2 10.0.0.2
    } >"$samples"
    start_both "$samples" --query.max-samples 150000
    export VICTORIA PROMETHEUS
}

teardown_file() {
    stop_servers "${SERVER_PIDS[@]}"
}

# on_both JOB ARGUMENT...: the two servers give the same answer, which is left in report.json.
on_both() {
    firn inspect --tsdb-url "$PROMETHEUS" job "$@" | without_envelope >other.json
    firn inspect --tsdb-url "$VICTORIA/" job "$@" >report.json
    without_envelope <report.json | diff other.json -
}

# through MANNER [CERTIFICATE]: leaves in GATEWAY the address of a gateway before VictoriaMetrics.
through() {
    rm -f port
    /usr/bin/python3 "$ROOT/tests/tools/gateway.py" "$VICTORIA" port "$@" 2>/dev/null 3>&- &
    HOLDERS+=($!)
    disown
    wait_for test -e port
    GATEWAY=localhost:$(<port)
}

@test "both servers give one card, with the means of the export, and nothing of the next job" {
    on_both 1001 report --verbose
    check '.overview | .duration_seconds == 600 and .user == "user1" and .num_gpus == 6 and (.annotations | length) == 3'
    make_job "${RICH[@]}" --csv-extras --out csv
    firn inspect --csv-dir csv job 1001 report >csv.json
    check '[.stats.gauges, $csv[0].stats.gauges] | transpose | length == 16 and all(.[0].mean / .[1].mean | near(1; 0.02))' --slurpfile csv csv.json
    check '[.stats.counters, $csv[0].stats.counters] | map(map(.total)) | .[0] == .[1]' --slurpfile csv csv.json
    check '.health.health.indicators == $csv[0].health.health.indicators' --slurpfile csv csv.json
}

@test "the reference cases agree between the servers, with gauge means within 1% of Omnistat's" {
    local cases=$ROOT/../shared/cases/job-report words
    [[ -d $cases ]] || skip "the reference answers are not beside this checkout"
    for case in "$cases"/*; do
        read -ra words <"$case/args"
        make_job "${words[@]}" --format prom --out "${case##*/}"
        SERVER_PIDS=()
        start_both "$WORK/${case##*/}"
        HOLDERS+=("${SERVER_PIDS[@]}")
        disown -a
        on_both "${words[1]}" report
        check '[.stats.gauges, $peer[0].stats.gauges] | transpose | all(.[0].mean / .[1].mean | near(1; 0.01))' --slurpfile peer "$case/expected-tsdb.json"
    done
}

@test "a long job of years ago is found at once, to the second, down to its last minute" {
    on_both long report
    check '.overview | .start_time == "2024-05-01T12:00:17+00:00" and .duration_seconds == 6600 and .sampling_interval == 10'
    check '(.overview | (.annotations | length) == 3 and .figure_of_merit[0].num_points == 220) and row("Utilization").n == 2 * 661'
    check '.stats.kernels.total_dispatches == 7733460 and .health.health.status == "critical" and (.query_stats.total_queries | at_most(49))'
}

@test "a fixed window holds its own growth only, and job steps are no stagger" {
    on_both next report --start 2026-08-03T12:10:30 --end 2026-08-03T12:11:30
    check '.overview.sampling_interval == 5 and row("Utilization").n == 8 * 13'
    on_both 1001 timeseries --metric omnistat_hardware_counter --label name=GRBM_GUI_ACTIVE --start 2026-08-03T12:01:00 --end 2026-08-03T12:05:00
    local growth
    growth=$(jq '[.series[].values | (.[-1] | tonumber) - (.[0] | tonumber)] | add' report.json)
    on_both 1001 stats --start 2026-08-03T12:01:00 --end 2026-08-03T12:05:00
    check ".hardware_counters.rows[0] | .total == $growth and (.observed_span_seconds | at_most(240))"
    on_both 1001 health
    check '.data_collection | (.activation_stagger_seconds | at_most(20)) and .nodes_with_gaps == 2'
}

@test "more points than a server gives at once, twice a second, all count" {
    on_both fast report
    check '(row("Utilization") | .n == 200002 and .mean == 0.5) and .overview.sampling_interval == 0.5'
    on_both fast query --promql 'max(rmsjob_info{$job, $jobstep})'
    check '.step == "1.0" and .series[0].num_points == 50001 and .series[0].values[0] == "0"'
}

@test "a repeated call asks nothing, another question skips the search, and --refresh asks again" {
    ask() { firn inspect --tsdb-url "$VICTORIA" --cache-dir cache job 1001 "$@" | tee report.json | jq .query_stats.total_queries; }
    local first
    first=$(ask report)
    without_envelope <report.json >first.json
    (($(ask report) == 0))
    without_envelope <report.json | cmp first.json -
    (($(ask report --verbose) <= first - 3 && $(ask report --refresh) == first))
}

@test "a partial reply is never cached, and its health is never ok" {
    for manner in partial warning; do
        through $manner
        firn inspect --tsdb-url "$GATEWAY" --cache-dir cache job next report >report.json
        check '.health.health.status == "incomplete" and (.warnings | length) == 1'
        [[ ! -e cache ]]
    done
    firn inspect --tsdb-url "$VICTORIA" job next report >report.json
    check '.health.health.status == "ok"'
}

@test "a server that refuses long ranges is searched in short ones, for the tenant that --header names" {
    on_both long report
    through mimir
    local ask=(firn inspect --tsdb-url "$GATEWAY" --cache-dir cache)
    "${ask[@]}" --header 'X-Other: 1' --header 'X-Scope-OrgID: team' job long report | without_envelope | diff other.json -
    "${ask[@]}" --header 'X-Scope-OrgID: team' db info >report.json
    check '[.jobs[].jobid] | index("long") and index("77")'
    run --separate-stderr "${ask[@]}" --header 'X-Other: 1' --header 'X-Scope-OrgID: other' job long report
    contains "$output" "Job ID not found"
    run --separate-stderr "${ask[@]}" job long report
    contains "$stderr" "give --header 'X-Scope-OrgID: NAME'"
    run --separate-stderr "${ask[@]}" --header 'Authorization s3cret' job long report
    ((status == 2))
    lacks "$stderr" s3cret
}

@test "a phase has a card of its own, and an unknown one gets the list" {
    on_both long report --phase 'solve n=4096' --cache-dir cache
    check '.overview | .phase == "solve n=4096" and .start_time == "2024-05-01T12:13:57+00:00" and .duration_seconds == 4950'
    check 'row("Utilization").n == 2 * 496 and .overview.annotations == ["solve n=4096"] and .health.health.indicators == []'
    on_both long info --cache-dir cache
    check '.duration_seconds == 6600'
    run --separate-stderr firn inspect --tsdb-url "$VICTORIA" job long report --phase sovle
    ((status == 2))
    contains "$output" "its phases are 'setup', 'solve n=4096', 'write output'"
}

@test "db info has each job's very first and last sample" {
    for url in "$VICTORIA" "$PROMETHEUS"; do
        firn inspect --tsdb-url "$url" db info >report.json
        check '[.jobs[].jobid][:6] == ["1001", "77", "78", "fast", "long", "next"] and (.metrics | index("rmsjob_info"))'
        check '.jobs[4] | .start_time == "2024-05-01T12:00:17+00:00" and .end_time == "2024-05-01T13:50:17+00:00" and .num_nodes == 1'
    done
}

@test "dcgm-exporter and node_exporter fill the same rows, for the job's own GPUs" {
    on_both 77 report
    check '.overview | .hosts == ["gpu1", "gpu2"] and .num_gpus == 4 and .gpu_type == ["NVIDIA H100"] and .driver_version == ["550.1"]'
    check 'row("Utilization").mean == 90 and (row("Memory utilization") | .min == 12.5 and .max == 20)'
    check '(row("CPU utilization") | .mean == 1.2 and .percent.mean == 60) and row("CPU power").mean == 150'
    check 'row("RX").total == 1200000 and row("RX rate").mean == 1000 and row("Local disk read").total == 1200'
    check 'row("Accelerator energy").total == 720000 and row("CPU energy").total == 180000'
    check '[.health.health.indicators[] | [.instance, .card, .severity]] == [["gpu1", "1", "critical"], ["gpu2", "1", "critical"]]'
    for node in 10.0.0.2 gpu2; do
        on_both 77 report --nodes $node --start 1780000000 --end 1780000600
        check '.overview.num_gpus == 2 and row("CPU power").n == 60'
    done
}

@test "a hostile job ID is only ever a string in a query" {
    on_both "$HOSTILE" info
    check '.duration_seconds == 60'
    for id in '1001"} or rmsjob_info{jobid="1001' '.*' $'a\nb'; do
        run --separate-stderr firn inspect --tsdb-url "$PROMETHEUS" job "$id" info
        ((status == 2))
        contains "$output" "Job ID not found"
    done
}

@test "HTTPS works with a token or a password, and neither is printed or stored" {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost -keyout both.pem -out cert.pem 2>/dev/null
    cat cert.pem >>both.pem
    through "auth=Bearer s3cret" both.pem
    local ask=(firn inspect --ca-file cert.pem --cache-dir cache job 1001 info)
    FIRN_TSDB_TOKEN=s3cret "${ask[@]}" --tsdb-url "https://$GATEWAY" >said 2>&1
    FIRN_TSDB_TOKEN=s3cret-wrong exits 2 "${ask[@]}" --refresh --tsdb-url "https://$GATEWAY" >>said 2>&1
    grep -q "refuses these credentials" said
    run firn inspect --tsdb-url "https://$GATEWAY" job 1001 info
    ((status == 2))
    contains "$output" --ca-file
    through "auth=Basic $(printf 'me:s3cret/@' | base64)"
    "${ask[@]}" --tsdb-url "http://me:s3cret%2F%40@$GATEWAY" >>said 2>&1
    FIRN_TSDB_AUTH=me:s3cret/@ "${ask[@]}" --refresh --tsdb-url "$GATEWAY" >>said 2>&1
    (($(grep -c '"num_nodes": 3' said) == 3))
    run grep -r s3cret said cache
    ((status == 1))
}

@test "a reply that breaks off is asked for again; a server that keeps dying, is silent or is gone is an error" {
    on_both 1001 stats
    through flaky
    firn inspect --tsdb-url "$GATEWAY" job 1001 stats | without_envelope | diff other.json -
    for manner in dying:"its reply broke off" silent:"Operation too slow"; do
        through "${manner%:*}"
        run --separate-stderr firn inspect --tsdb-url "$GATEWAY" --timeout 1 job 1001 stats
        ((status == 2))
        contains "$(jq -r 'select(.error_type == "ServerError" and .gauges == null) | .error' <<<"$output")" "in 3 attempts: ${manner#*:}"
    done
    run --separate-stderr firn inspect --tsdb-url "127.0.0.1:$(free_port)" job 1001 stats
    ((status == 2))
    jq -e '.error | contains("connect")' <<<"$output"
}
