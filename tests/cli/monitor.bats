#!/usr/bin/env bats
# `firn monitor` and --push-url, with real Prometheus and VictoriaMetrics.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2153

load helpers
load hardware
load servers
load monitoring
load cluster

scrape_has() {
    get "$ADDRESS/metrics" >page && grep -Eq "$1" page
}

# stop SIGNAL PROCESS
stop() {
    kill "-$1" "$2"
    wait_for sh -c "! grep -qs '^State:.[^Z]' /proc/$2/status"
    mapfile -t HOLDERS < <(printf '%s\n' "${HOLDERS[@]}" | grep -vx "$2")
}

# has_all_of RUN: VictoriaMetrics has as many of its samples as own.json. Their times go into report.json.
has_all_of() {
    get "$VICTORIA/internal/force_flush"
    firn inspect --run "$1" timeseries --metric firn_memory_held_bytes >own.json
    firn inspect --tsdb-url "$VICTORIA" job "$1" timeseries --metric firn_memory_held_bytes | jq '.series[0].timestamps | map(tonumber)' >report.json
    check 'length > 0 and length == ($own[0].series[0].timestamps | length)' --slurpfile own own.json
}

@test "promtool accepts the endpoint, with every kind of metric and a hostile job" {
    amd
    nvidia 1
    put root/sys/cray/pm_counters energy=1 cpu_energy=1 memory_energy=1 accel0_energy=1
    start_monitor --push-url "127.0.0.1:$(free_port)"
    SLURM_JOB_ID=$'7"} 1\n\xff' SLURM_JOB_GPUS=1 sh -c 'firn annotate "a b"; firn annotate --fom x=2; exec sleep 100' 3>&- &
    HOLDERS+=($!)
    disown
    wait_for scrape_has '^firn_figure_of_merit.*name="x"} 2$'
    "$SERVER_BIN/promtool" check metrics <page
    grep -q '^firn_job_info.*gpu="amd1"' page
    (($(grep -c '^# TYPE firn_' page) == 29))
    [[ $(curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "$ADDRESS/other") == 404 ]]
    run firn monitor --listen "$ADDRESS"
    ((status == 1))
    contains "$output" "cannot listen on '$ADDRESS': Address already in use"
}

@test "a job's first deed is marked, however often the monitor is scraped" {
    start_monitor
    curl -s --noproxy '*' "$ADDRESS/metrics?[1-1000000]" >/dev/null 3>&- &
    HOLDERS+=($!)
    disown
    for job in 1 2 3 4 5; do
        SLURM_JOB_ID=$job sh -c 'firn annotate --fom x=2; exec sleep 100' 3>&- &
        HOLDERS+=($!)
        disown
        wait_for scrape_has "^firn_figure_of_merit.*jobid=\"$job\",name=\"x\"} 2$"
    done
}

@test "so is that of a process which was long in sight before an exec made it a job's" {
    start_monitor
    mkfifo gate
    sh -c 'read -r _ <gate; SLURM_JOB_ID=8 exec sh -c "firn annotate --fom x=2; exec sleep 100"' 3>&- &
    HOLDERS+=($!)
    disown
    get "$ADDRESS/metrics?[1-300]" >/dev/null
    echo >gate
    wait_for scrape_has '^firn_figure_of_merit.*jobid="8",name="x"} 2$'
}

@test "jobs of Flux and PBS are labelled, for an ordinary user's monitor too, and end with their processes" {
    touch going
    as_user env FLUX_JOB_ID=ƒ2abc SLURM_JOB_ID=9 sh -c 'while [ -e going ]; do sleep 0.2; done' 3>&- &
    as_user env PBS_JOBID=12.head PBS_QUEUE=gpu sh -c 'while [ -e going ]; do sleep 0.2; done' 3>&- &
    ((EUID != 0)) || AS="setpriv --reuid=65534 --regid=65534 --clear-groups"
    start_monitor
    wait_for scrape_has 'jobid="12.head",user="[a-z]+",partition="gpu"'
    wait_for scrape_has 'jobid="ƒ2abc"'
    rm going
    wait_for eval 'scrape_has . && ! grep -Eq "12.head|2abc" page'
}

@test "a driver that is loaded after the monitor has started is found" {
    nvidia 1
    local zone=root/sys/class/powercap/intel-rapl:0
    put gpus/0 init=!9
    put $zone name=package-0 max_energy_range_uj=100000000 energy_uj=
    start_monitor
    wait_for scrape_has '^firn_memory'
    lacks "$(<page)" $'\nfirn_gpu_up'
    put gpus/0 init=0
    put $zone energy_uj=7000000
    wait_for scrape_has '^firn_gpu_up.* 1'
    wait_for scrape_has '^firn_cpu_energy.* 7$'
    (($(grep -c '^firn_cpu_energy' page) == 1))
}

@test "a job of real Slurm is labelled, and marks its phase without a run" {
    start_slurm
    AS="nsenter -t $HOLDER -n -u -m -r -p -w$WORK" start_monitor
    srun sh -c "firn annotate solve; curl -s --noproxy '*' $ADDRESS/metrics" >page
    grep -q '^firn_job_info{hostname="localhost",jobid="1",user="root",partition="all",nodes="1"} 1' page
    grep -q '^firn_annotation_info.*jobid="1",marker="solve"} 1' page
}

@test "scraped and pushed, a job comes back with the figures of its own run" {
    monitor_job "sleep 0.6"
    for url in "$PROMETHEUS" "$VICTORIA"; do
        firn inspect --tsdb-url "$url" job 4242 report >report.json
        check '[., $own[0]] | map([(.overview | .hosts, .num_gpus, .gpu_type, .annotations, .figure_of_merit[0].last),
            row("Accelerator energy").total, row("Power").mean, .health.health.indicators]) | .[0] == .[1] and .[0][5] == 900' --slurpfile own own.json
        check 'row("Utilization") | .min == 50 and .max == 90'
        check 'row("CPU utilization", "Memory available").n > 0'
    done
}

@test "no pushed sample is lost while the server stops and starts again, even by SIGKILL" {
    start_victoria victoria
    local server=${SERVER_PIDS[0]}
    keep_servers
    firn run -o run --interval 0.2 --push-url "$VICTORIA" -- sh -c 'until [ -e enough ]; do sleep 0.1; done' 3>&- &
    local job=$!
    for signal in TERM KILL; do
        sleep 1.5
        stop $signal "$server"
        sleep 1.5
        start_victoria victoria "${VICTORIA##*:}"
        server=${SERVER_PIDS[0]}
        HOLDERS+=("$server") SERVER_PIDS=()
        disown "$server"
    done
    touch enough
    wait $job
    wait_for has_all_of run
    check 'length > 30 and ([., $own[0].series[0].timestamps] | transpose | all(.[0] - (.[1] | tonumber) | near(0; 0.002)))' --slurpfile own own.json
    analyse run
    check 'degraded("push-failed") | not'
}

@test "nor when it is killed and back between two pushes" {
    start_victoria victoria
    local server=${SERVER_PIDS[0]}
    keep_servers
    firn run -o run --interval 0.2 --push-url "$VICTORIA" -- sh -c 'until [ -e enough ]; do sleep 0.1; done' 3>&- &
    local job=$!
    sleep 1.5
    pkill -STOP -P $job firn-sensors
    stop KILL "$server"
    start_victoria victoria "${VICTORIA##*:}"
    HOLDERS+=("${SERVER_PIDS[0]}") SERVER_PIDS=()
    disown "${HOLDERS[-1]}"
    pkill -CONT -P $job firn-sensors
    touch enough
    wait $job
    wait_for has_all_of run
}

@test "the monitor's buffer is bounded: the oldest samples give way, and are counted" {
    local port
    port=$(free_port)
    printf '[sensors]\npush_buffer_mib = 0.01\n' >>settings/firn.toml
    start_monitor --push-url "127.0.0.1:$port" --interval 0.1
    wait_for scrape_has '^firn_push_dropped_samples_total.* [1-9]'
    start_victoria victoria "$port"
    keep_servers
    wait_for grep -q "answers again" monitor.log
    stop TERM "$MONITOR"
    grep -q "samples wait for it" monitor.log
    grep -Eq "[0-9]+ samples never reached" monitor.log
}

@test "a server that is gone or silent leaves the job alone, and no credential gets into a run" {
    /usr/bin/python3 "$ROOT/tests/tools/gateway.py" none port silent 3>&- &
    HOLDERS+=($!)
    wait_for test -e port
    for port in "$(free_port)" "$(<port)"; do
        FIRN_TSDB_TOKEN=s3cret run profile auto --push-url "127.0.0.1:$port" -- sh -c 'sleep 0.3; exit 3'
        ((status == 3))
        check 'degraded("push-failed") and .job_card != null'
        run grep -r s3cret run
        ((status == 1))
    done
    run firn run --push-url http://me:s3cret@127.0.0.1:1 -- true
    ((status == 125))
    contains "$output" FIRN_TSDB_AUTH
    lacks "$output" s3cret
    printf '[sensors]\npush_url = "http://127.0.0.1:1"\n' >firn.toml
    profile auto -- true
    grep -q "may not name a program or a server" summary
    check 'degraded("push-failed") | not'
}
