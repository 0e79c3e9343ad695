#!/usr/bin/env bats
# The job card on telemetry as real fleets make it. Each case is read from CSV files, from VictoriaMetrics and from
# Prometheus, and all three must give the same card.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load servers

SEEDS_ON_SERVERS=16
WINDOW=(--start 1780000000 --end 1780001800)
alarms='[.health.health.indicators[] | [.category, .name // empty, .instance, .card // empty, .severity]]'

# series METRIC LABELS EXPRESSION: a column of the case in hand, with 61 samples 30 s apart. The expression is awk's,
# of the seconds t, and "" for no sample; it may set the seconds `late`. LABELS are NAME=VALUE, apart by spaces.
series() {
    awk -v metric="$1" -v labels="$2" 'BEGIN {
        print "metric," metric; count = split(labels, pairs, " ")
        for (i = 1; i <= count; i++) { sub("=", ",", pairs[i]); print pairs[i] }
        print "timestamp"
        for (t = 0; t <= 1800; t += 30) { value = '"$3"'; if (value != "") printf "%d,%.17g\n", 1780000000 + t + late, value }
    }' >"$CASE/$COLUMN.csv"
    COLUMN=$((COLUMN + 1))
}

begin_case() {
    CASE=$BATS_FILE_TMPDIR/cases/$1
    mkdir -p "$CASE"
}

# gpu HOST INDEX LABELS [WHILE]: a sound GPU at 80%, 200 W and 60 °C.
gpu() {
    local labels="instance=$1:9400 Hostname=$1 gpu=$2 UUID=GPU-$1-$2 $3"
    series DCGM_FI_DEV_GPU_UTIL "$labels" "${4:-1} ? 80 : \"\""
    series DCGM_FI_DEV_POWER_USAGE "$labels" "${4:-1} ? 200 : \"\""
    series DCGM_FI_DEV_GPU_TEMP "$labels" "${4:-1} ? 60 : \"\""
    series DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION "$labels" "${4:-1} ? 5e9 + 2e5 * t : \"\""
}

identity_cases() {
    begin_case mig
    for slice in 1:3g.40gb:0.9:30000 2:1g.10gb:0.1:2000 3:1g.10gb:0.1:2000; do
        IFS=: read -r id profile activity used <<<"$slice"
        local labels="instance=mig:9400 Hostname=mig gpu=0 UUID=GPU-mig-0 GPU_I_ID=$id GPU_I_PROFILE=$profile"
        labels+=" hpc_job=$([[ $id == 3 ]] && echo neighbour || echo mig)"
        series DCGM_FI_DEV_GPU_UTIL "$labels" 0
        series DCGM_FI_PROF_GR_ENGINE_ACTIVE "$labels" "$activity"
        series DCGM_FI_DEV_FB_USED "$labels" "$used"
        series DCGM_FI_DEV_FB_FREE "$labels" "(t ? 9000 : 140737488355328)"
        series DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION "$labels" '5e9 + 2e5 * t'
    done
    series DCGM_FI_DEV_MEMORY_TEMP "instance=mig2:9400 Hostname=mig2 gpu=0 GPU_I_ID=1 hpc_job=mig" 50
    series DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION "instance=mig2:9400 Hostname=mig2 gpu=0 GPU_I_ID=1" '1e5 * (t + 1e4)'

    begin_case pods
    for pod in 'dcgm-a 10.1.0.7 t<900' 'dcgm-b 10.1.0.9 t>=900'; do
        read -r name address when <<<"$pod"
        series DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION "instance=$address:9400 Hostname=$name gpu=0 UUID=GPU-k8s-a $([[ $name == *a ]] && echo node=worker)" \
            "$when ? 5e9 + 2e5 * t : \"\""
    done
    series node_uname_info "instance=192.168.0.5:9100 nodename=worker" 1
    for link in eth0:1000 bond0:1000 bond0.7:1000 cali12ab:900 flannel.1:900 lo:77 ib0:500 ibp65s0:500; do
        series node_network_receive_bytes_total "instance=192.168.0.5:9100 device=${link%:*}" "${link#*:} * (t + 5)"
    done
    series node_infiniband_port_data_received_bytes_total "instance=192.168.0.5:9100 device=mlx5_0 port=1" '9000 * (t + 5)'
    for disk in nvme0n1 nvme0c0n1 nvme0n1p1 md0 sda; do
        series node_disk_read_bytes_total "instance=192.168.0.5:9100 device=$disk" '10 * (t + 5)'
    done

    begin_case ipoib
    gpu ipoib 0 hpc_job=ipoib
    series node_network_receive_bytes_total "instance=ipoib:9100 device=ib0" '500 * (t + 5)'

    begin_case sharing
    gpu sharing 0 hpc_job=sharing
    gpu sharing 1 hpc_job=sharing 't <= 600'
    gpu sharing 1 '' 't > 600'
    series DCGM_FI_PROF_SM_ACTIVE "instance=sharing:9400 Hostname=sharing gpu=2 GPU_I_ID=1 hpc_job=sharing" 0.9
    series DCGM_FI_PROF_SM_ACTIVE "instance=sharing:9400 Hostname=sharing gpu=2 GPU_I_ID=2" 0

    begin_case namesakes
    for rack in 1 2; do
        series DCGM_FI_DEV_GPU_UTIL "instance=10.2.0.$rack:9400 Hostname=dcgm-exporter gpu=0 UUID=GPU-rack$rack hpc_job=namesakes" 80
        series rocm_temperature_celsius "instance=a1.rack$rack card=0" "$rack * 52"
        series rmsjob_info "instance=a1.rack$rack jobid=rack$rack" 1
    done

    begin_case twice
    gpu twice 0 hpc_job=twice
    series DCGM_FI_DEV_GPU_TEMP "instance=twice:9400 Hostname=twice gpu=0 job=other" 't == 900 ? 104 : t < 1800 ? 60 : ""; late = 5'
    series node_cpu_seconds_total "instance=twice:9100 cpu=0 mode=user" '1000 + t / 2'
    series node_cpu_seconds_total "instance=twice:9100 cpu=0 mode=user job=other" 't < 1800 ? 1000 + t / 2 : ""; late = 1'

    begin_case requeued
    gpu requeued 0 hpc_job=requeued 't <= 600 || t >= 1200'
    gpu requeued 0 hpc_job=between 't > 600 && t < 1200'
}

absence_cases() {
    begin_case lost
    gpu lost1 0 hpc_job=lost
    gpu lost1 1 hpc_job=lost 't <= 600'
    gpu lost2 0 hpc_job=lost 't <= 900'
    gpu lost2 1 hpc_job=another
    gpu lost3 0 hpc_job=lost 't <= 300'
    gpu lost3 0 '' 't > 300'
    series node_network_receive_bytes_total "instance=lost2:9100 device=eth0" 't + 5'

    begin_case killed
    for index in 0 1 2; do
        gpu killed $index hpc_job=killed "t >= 300 && t <= ($index == 2 ? 1170 : 1200)"
        gpu killed $index '' "t < 300 || (t > 1200 && $index < 2)"
    done
    series DCGM_FI_DEV_XID_ERRORS "instance=killed:9400 Hostname=killed gpu=0 hpc_job=killed" 't >= 300 && t <= 1200 ? 0 : ""'
    series DCGM_FI_DEV_XID_ERRORS "instance=killed:9400 Hostname=killed gpu=0" 't < 300 ? 0 : t > 1200 ? 48 : ""'
    series DCGM_FI_DEV_GPU_UTIL "instance=other:9400 gpu=0 hpc_job=other" 1

    begin_case scraped
    gpu scraped 0 hpc_job=scraped
    series DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION "instance=scraped2:9400 gpu=0 hpc_job=scraped" 't < 1800 ? 5e9 + 2e5 * t : ""; late = 20'
    series node_infiniband_port_data_received_bytes_total "instance=scraped:9100 device=mlx4_0 port=1" 17179869180
    for node in scraped scraped2; do
        series node_network_receive_bytes_total "instance=$node:9100 device=eth0" 't + 5'
    done

    begin_case blind
    gpu blind 0 hpc_job=blind
    series DCGM_FI_DEV_GPU_UTIL "instance=blind:9400 Hostname=blind gpu=1 hpc_job=blind" 80
    series DCGM_FI_DEV_GPU_TEMP "instance=blind:9400 Hostname=blind gpu=1 hpc_job=blind" 'int(t / 600) == 1 ? 2147483634 : 60'

    begin_case unchecked
    series DCGM_FI_DEV_POWER_USAGE "instance=unchecked:9400 gpu=0 hpc_job=unchecked" 300
    series DCGM_FI_DEV_GPU_TEMP "instance=unchecked:9400 gpu=0 hpc_job=unchecked" 9223372036854775794
}

meaning_cases() {
    begin_case broken
    for index in 0 1; do
        local labels="instance=broken:9400 gpu=$index hpc_job=broken"
        series DCGM_FI_DEV_GPU_UTIL "$labels" 100
        series DCGM_FI_PROF_SM_ACTIVE "$labels" 't < 900 ? 0.9 : 0.02'
        series DCGM_FI_PROF_PIPE_TENSOR_ACTIVE "$labels" 't < 900 ? 0.61 : 0'
        series DCGM_FI_PROF_DRAM_ACTIVE "$labels" 't < 900 ? 0.305 : 0'
        series DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL "$labels" 200000
        series DCGM_FI_DEV_ROW_REMAP_FAILURE "$labels" "$index && t >= 300"
        series DCGM_FI_DEV_PCIE_REPLAY_COUNTER "$labels" "$index ? 40 + 50 * (t >= 600) : (t >= 60)"
    done
    series DCGM_FI_DEV_XID_ERRORS "instance=broken:9400 gpu=0 hpc_job=broken err_code=31" 't >= 120 && t < 870 ? 31 : ""'
    series DCGM_FI_DEV_XID_ERRORS "instance=broken:9400 gpu=0 hpc_job=broken err_code=79" 't >= 870 ? 79 : ""'
    series DCGM_FI_DEV_XID_ERRORS "instance=broken:9400 gpu=1 hpc_job=broken err_code=43" 43

    begin_case slowed
    gpu slowed 0 hpc_job=slowed
    series DCGM_FI_DEV_CLOCKS_EVENT_REASONS "instance=slowed:9400 gpu=0 hpc_job=slowed" 't < 900 ? 1 : 32'
    series DCGM_FI_DEV_MEMORY_TEMP "instance=slowed:9400 gpu=0 hpc_job=slowed" 't < 900 ? 80 : 97'
    series DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION "instance=slowed:9400 gpu=1 hpc_job=slowed" '5e9 + 2e5 * (t < 600 ? t : 600)'

    begin_case registers
    for metric in DEV_GPU_UTIL:100 PROF_PIPE_TENSOR_ACTIVE:0 PROF_DRAM_ACTIVE:0 PROF_PIPE_FP64_ACTIVE:0.8; do
        series "DCGM_FI_${metric%:*}" "instance=registers:9400 gpu=0 hpc_job=registers" "${metric#*:}"
    done

    begin_case spinning
    for card in 0 1; do
        series rocm_utilization_percentage "instance=spinning card=$card" 100
        series rocm_average_socket_power_watts "instance=spinning card=$card" "(t < 900 || $card ? 600 : 180) + t / 30 % 5"
    done
    series rmsjob_info "instance=spinning jobid=spinning" 1

    begin_case phases
    series firn_job_info "instance=phases jobid=phases" 1
    series firn_gpu_energy_joules_total "instance=phases gpu=0" '200 * t + (t > 300 ? 100 * ((t < 900 ? t : 900) - 300) : 0)'
    series firn_annotation_info "instance=phases jobid=phases marker=step" 't < 300 || (t >= 900 && t < 1500) ? 1 : t == 300 || t == 1500 ? 0 : ""'
}

setup_file() {
    COLUMN=1
    identity_cases
    absence_cases
    meaning_cases
    local samples=$BATS_FILE_TMPDIR/samples
    /usr/bin/python3 "$ROOT/tests/tools/csv_to_prom.py" "$BATS_FILE_TMPDIR"/cases/* >"$samples"
    ln -s namesakes "$BATS_FILE_TMPDIR/cases/rack1"
    # shellcheck disable=SC2046
    rough_fleet make --seed $(seq $SEEDS_ON_SERVERS) --prom "$samples" >/dev/null
    start_both "$samples"
    export VICTORIA PROMETHEUS
}

teardown_file() {
    stop_servers "${SERVER_PIDS[@]}"
}

# card CASE [OPTION...]: leaves it in report.json, and as Markdown in card.md.
card() {
    local files=(--csv-dir "$BATS_FILE_TMPDIR/cases/$1")
    firn inspect "${files[@]}" job "$1" report "${@:2}" >report.json
    firn inspect "${files[@]}" job "$1" report "${@:2}" --format markdown >card.md
    jq 'del(.warnings)' report.json | without_envelope >expected.json
    for url in "$VICTORIA" "$PROMETHEUS"; do
        firn inspect --tsdb-url "$url" job "$1" report "${@:2}" | jq . | without_envelope | diff expected.json -
    done
}

@test "property: in 150 rough jobs, totals are within 1% or unknown, and alarms are the planted faults" {
    rough_fleet judge "$(command -v firn)" 1 150
}

@test "property: the same holds through both servers" {
    rough_fleet judge "$(command -v firn)" 1 $SEEDS_ON_SERVERS --tsdb-url "$VICTORIA"
    rough_fleet judge "$(command -v firn)" 1 $SEEDS_ON_SERVERS --tsdb-url "$PROMETHEUS"
}

@test "MIG slices are one GPU: its energy counts once, its activity by their sizes, and any series finds the job" {
    card mig
    check '.overview | .hosts == ["mig", "mig2"] and .num_gpus == 2 and .shared_gpus == 1'
    check 'row("Accelerator energy").total == 540000 and (row("Utilization") | .mean == 70 and .n == 61)'
    check 'row("Memory utilization").mean == 64'
    firn inspect --tsdb-url "$PROMETHEUS" db info >report.json
    check '[.jobs[].jobid] | index("mig") and index("unchecked")'
}

@test "in Kubernetes a node keeps its GPU through a new pod, and traffic counts once, on physical links" {
    card pods --nodes worker "${WINDOW[@]}"
    check '.overview.hosts == ["worker"] and .overview.num_gpus == 1 and row("Accelerator energy").total == 360000'
    check 'row("RX").total == 1800 * 10000 and row("Local disk read").total == 1800 * 20'
    card ipoib
    check 'row("RX").total == 1800 * 500'
}

@test "idle slices and a GPU that was given back are not the job's" {
    card sharing
    check 'row("Accelerator energy").at_least == 2400 * 200 and row("SM activity").mean == 90'
}

@test "nodes with one host name or one short name stay apart, and --nodes takes ranges" {
    card namesakes
    check '.overview | .hosts == ["10.2.0.1", "10.2.0.2"] and .num_gpus == 2'
    card rack1
    check '.overview.hosts == ["a1.rack1"] and row("Temperature").max == 52'
    card rack1 --nodes 'a1.rack[1-2],a[01,3]' "${WINDOW[@]}"
    check '.overview.hosts == ["a01", "a1.rack1", "a1.rack2", "a3"]'
    check '[.health.health.indicators[] | select(.name == "never").instance] == ["a01", "a3"]'
    run firn inspect --csv-dir . job 1 info --nodes 'a[3-1]'
    contains "$output" "has no range such as"
}

@test "a second scrape adds no weight, and hides no peak" {
    card twice
    check '(row("Temperature") | .n == 62 and .max == 104) and (row("CPU utilization") | .min == 0.5 and .max == 0.5)'
}

@test "the faults that end a job count, though they show only after it" {
    card killed
    check "$alarms"' == [["xid", "DCGM_FI_DEV_XID_ERRORS", "killed", "0", "critical"], ["reporting", "stopped", "killed", "2", "critical"]]'
}

@test "a target that is scraped later loses nothing of the job, and a full counter is not taken for an idle one" {
    card scraped
    check 'row("Accelerator energy") | .total == 2 * 1800 * 200 and .estimated_part == 30 * 200'
    check 'row("RX") | .total == null and (.at_least | between(3540; 3600))'
}

@test "DCGM's throttling, hot memory and a frozen exporter are alarms" {
    card slowed
    check '[.health.health.indicators[] | [.category, .name, .time[14:19]]] | sort ==
        [["reporting", "frozen", "36:40"], ["thermal", "memory", "41:40"], ["throttle", "thermal", "41:40"]]'
}

@test "what a GPU does for another job in between is not this job's, and is no gap" {
    card requeued
    check 'row("Accelerator energy").total == 1200 * 200 and .health.data_collection.gaps == [] and .health.health.status == "ok"'
}

@test "a GPU that stops reporting is an alarm with its time, one that the job gave back is none, and energy says what it lacks" {
    card lost
    check "$alarms"' == [["reporting", "stopped", "lost1", "1", "critical"], ["reporting", "gpus_stopped", "lost2", "warning"]]'
    check '[.health.health.indicators[].time] == ["2026-05-28T20:36:40+00:00", "2026-05-28T20:41:40+00:00"]'
    check 'row("Accelerator energy") | .total == null and .at_least == 3600 * 200 and (.reason | contains("63.2%"))'
    check '.stats.variance.outliers == [] and row("RX").at_least == 1800'
    contains "$(<card.md)" "| Accelerator energy | at least 200 Wh |"
}

@test "health is not ok for a GPU, a time or a job without data, and impossible readings are counted" {
    card blind
    check '.health.health | .status == "incomplete" and .checks.thermal == "incomplete" and .indicators == []'
    check 'row("Temperature") | .max == 60 and .coverage.dropped_samples == 20'
    check '.health.data_collection.gaps | map([.cards, .labels, .duration_seconds]) ==
        [[["1"], ["Power", "Accelerator energy"], 1800], [["1"], ["Temperature"], 630]]'
    card unchecked
    check '.health.health.status == "unknown" and (.stats.energy_missing | endswith("about 150 Wh"))'
    contains "$(<card.md)" "Overall status: no data."
    contains "$(<card.md)" "Energy is missing: no counter"
}

@test "NVLink is a rate, activities are rows, and each fault of a hung job has its time" {
    card broken
    check 'row("NVLink rate").mean == 2e11 and row("NVLink traffic").total == 2 * 1800 * 2e11'
    check '[row("SM activity").max, row("Tensor activity").mean, row("DRAM activity").mean] == [90, 30, 15]'
    check '[.health.health.indicators[] | [.category, .card, .code // .delta // .count, .severity, .time[14:19]]] == [
        ["xid", "0", 31, "warning", "28:40"], ["xid", "0", 79, "critical", "41:10"], ["row_remap", "1", null, "critical", "31:40"],
        ["pcie_replays", "0", 1, "info", "27:40"], ["pcie_replays", "1", 50, "warning", "36:40"], ["hang", "0", 2, "warning", "41:40"]]'
}

@test "arithmetic without memory is no hang, and without profiling metrics a fall of power tells of one" {
    card registers
    check '.health.health.indicators == []'
    card spinning
    check "$alarms"' == [["hang", "power", "spinning", "0", "warning"]]'
}

@test "a phase that comes twice has the time and the energy of both, and nothing between" {
    card phases --phase step
    check '.overview.duration_seconds == 900 and row("Accelerator energy").total == 900 * 200 and .health.data_collection.gaps == []'
}

@test "the reported faults are right, from their files and through both servers" {
    local faults=$ROOT/../shared/cases/faults
    [[ -d $faults ]] || skip "the reported faults are not beside this checkout"
    # Each check asks for a directory; this one asks a server that has all of them.
    printf '#!/bin/sh\nshift 3\nexec "%s" inspect --tsdb-url "$URL" "$@"\n' "$(command -v firn)" >by-server
    chmod +x by-server
    # shellcheck disable=SC2046
    /usr/bin/python3 "$ROOT/tests/tools/csv_to_prom.py" $(find "$faults"/{dcgm-*,counter-steps-back} -type d) >samples
    SERVER_PIDS=()
    start_both "$WORK/samples"
    HOLDERS+=("${SERVER_PIDS[@]}")
    disown -a
    for fault in "$faults"/{dcgm-*,counter-steps-back}; do
        FIRN=$(command -v firn) /usr/bin/python3 "$fault/check"
        URL=$VICTORIA FIRN=./by-server /usr/bin/python3 "$fault/check"
        URL=$PROMETHEUS FIRN=./by-server /usr/bin/python3 "$fault/check"
    done
}

@test "the reported programs' jobs are right, from their files and through both servers" {
    local programs=$ROOT/../shared/cases/programs
    [[ -d $programs ]] || skip "the reported programs are not beside this checkout"
    /usr/bin/python3 "$programs/dcgm_csv.py" mig mig
    /usr/bin/python3 "$programs/dcgm_csv.py" hang hang
    sed -i '/^hpc_job/s/7/8/g; 2,3s/n1/n2/g' hang/dcgm.csv
    make_job --csv-extras --out clean
    make_job --csv-extras --jobid 1002 --nodes 4 --start 2026-08-03T13:00:00 --out four
    /usr/bin/python3 "$programs/dip.py" clean zero3 zero3
    /usr/bin/python3 "$programs/dropgpu.py" four dropped
    /usr/bin/python3 "$ROOT/tests/tools/csv_to_prom.py" mig hang zero3 dropped >samples
    SERVER_PIDS=()
    start_both "$WORK/samples"
    HOLDERS+=("${SERVER_PIDS[@]}")
    disown -a
    everywhere() {
        for source in --csv-dir="$1" --tsdb-url={"$VICTORIA","$PROMETHEUS"}; do
            firn inspect "$source" job "$2" report >report.json
            check "$3"
        done
    }
    everywhere mig 7 '.overview.num_gpus == 2 and row("Accelerator energy").total == 0.6 * 3.6e6'
    everywhere hang 8 '[.health.health.indicators[].category] == ["row_remap", "pcie_replays", "hang"]'
    everywhere zero3 1001 'row("RX").total / 1024 / 1024 / 1024 / 1024 | near(1.52; 0.005)'
    everywhere dropped 1002 '[.health.health.indicators[].instance] == ["node001", "node002", "node003"]'
}
