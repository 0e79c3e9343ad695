# shellcheck shell=bash
# VictoriaMetrics and Prometheus on loopback. Each start adds its process to SERVER_PIDS.

SERVER_BIN=$ROOT/build/servers/usr/bin
SERVER_PIDS=()

make_job() {
    /usr/bin/python3 "$ROOT/tests/tools/make_job.py" "$@"
}

rough_fleet() {
    /usr/bin/python3 "$ROOT/tests/tools/rough_fleet.py" "$@"
}

free_port() {
    /usr/bin/python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

get() {
    curl -sSf --noproxy '*' "$@"
}

await_url() {
    for _ in {1..600}; do
        get -o /dev/null "$1" 2>/dev/null && return
        sleep 0.05
    done
    return 1
}

# start_victoria DIRECTORY [PORT]: sets VICTORIA to its URL. By default it would drop old samples.
start_victoria() {
    VICTORIA=http://127.0.0.1:${2:-$(free_port)}
    "$SERVER_BIN/victoria-metrics" -storageDataPath "$1" -httpListenAddr "${VICTORIA#*//}" -retentionPeriod 100y \
        -loggerLevel ERROR >>"$1.log" 2>&1 3>&- &
    SERVER_PIDS+=($!)
    await_url "$VICTORIA/health"
}

# start_prometheus DIRECTORY CONFIGURATION [OPTION...]: sets PROMETHEUS to its URL.
start_prometheus() {
    PROMETHEUS=http://127.0.0.1:$(free_port)
    "$SERVER_BIN/prometheus" --storage.tsdb.path "$1" --config.file "$2" --web.listen-address "${PROMETHEUS#*//}" \
        --storage.tsdb.retention.time 100y "${@:3}" >"$1.log" 2>&1 3>&- &
    SERVER_PIDS+=($!)
    await_url "$PROMETHEUS/-/ready"
}

# start_both FILE [PROMETHEUS OPTION...]: with the samples of a file in the text format, times in milliseconds.
start_both() {
    start_victoria "$1.victoria"
    get --data-binary "@$1" "$VICTORIA/api/v1/import/prometheus"
    { sed -E 's/(.*) ([0-9]+)([0-9]{3})$/\2\3 \1 \2.\3/' "$1" | sort -sn | cut -d' ' -f2- && echo '# EOF'; } >"$1.openmetrics"
    "$SERVER_BIN/promtool" tsdb create-blocks-from openmetrics --max-block-duration 10000h "$1.openmetrics" "$1.prometheus" >/dev/null
    get "$VICTORIA/internal/force_flush"
    start_prometheus "$1.prometheus" /dev/null "${@:2}"
}

stop_servers() {
    (($#)) || return 0
    kill -KILL "$@" 2>/dev/null || true
    wait "$@" 2>/dev/null || true
}
