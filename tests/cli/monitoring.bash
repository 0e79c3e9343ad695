# shellcheck shell=bash
# `firn monitor` beside real servers. It needs hardware.bash and servers.bash.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034

keep_servers() {
    HOLDERS+=("${SERVER_PIDS[@]}")
    SERVER_PIDS=()
    disown -a
}

# start_monitor [OPTION...]: sets MONITOR to its process and ADDRESS to where it listens.
start_monitor() {
    ${AS-} firn monitor --listen 127.0.0.1:0 "$@" 2>monitor.log 3>&- &
    MONITOR=$!
    SERVER_PIDS+=($!)
    keep_servers
    wait_for grep -q serving monitor.log
    ADDRESS=$(grep -o '127.0.0.1:[0-9]*/metrics' monitor.log | cut -d/ -f1)
}

# scraped METRIC: Prometheus has three samples of it.
scraped() {
    curl -s --noproxy '*' --data-urlencode "query=count_over_time($1[1h]) >= 3" "$PROMETHEUS/api/v1/query" | grep -q '"value"'
}
export -f scraped

has_pushed_job() {
    get "$VICTORIA/internal/force_flush"
    firn inspect --tsdb-url "$VICTORIA" job 4242 info | grep -q '"last": 8'
}

# monitor_job COMMAND: job 4242 runs it before and after its GPU changes. The job is scraped into
# PROMETHEUS and pushed to VICTORIA, and own.json has the card of its own run.
monitor_job() {
    nvidia 2
    put gpus/1 busy=5 power=50000
    start_victoria victoria
    start_monitor --push-url "$VICTORIA" --interval 0.25
    echo "scrape_configs: [{job_name: firn, scrape_interval: 250ms, static_configs: [{targets: ['$ADDRESS']}]}]" >prometheus.yml
    start_prometheus prometheus prometheus.yml
    keep_servers
    wait_for sh -c "curl -s --noproxy '*' '$PROMETHEUS/api/v1/query?query=up' | grep -q '\"1\"'"
    (
        export PHASE=$1 SLURM_JOB_ID=4242 CUDA_VISIBLE_DEVICES=0 PROMETHEUS
        sense 'firn annotate solve; $PHASE; wait_for scraped firn_annotation_info
            put gpus/0 energy=5900000 busy=50 corrected=3; put gpus/1 energy=9000000; await_reading gpus/{0,1}/busy
            firn annotate --fom rate=8; $PHASE; wait_for scraped firn_figure_of_merit'
    )
    mv report.json own.json
    wait_for has_pushed_job
}
