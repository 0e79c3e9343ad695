# The job card, beside mawk and curl; the exporter, beside node_exporter.
# shellcheck disable=SC2154 # bench/run sets root, firn and lammps

peak_mib() {
    /usr/bin/time -o spent -f %M "$@" >/dev/null
    calc "$(<spent) / 1024"
}

job_card() {
    local job=(--gpus 8 --minutes 60 --interval 5 --straggler --hot-gpu --ras --xgmi --vendor) metrics
    local card=("$firn" inspect job 1001 report)
    make_job --nodes 64 "${job[@]}" --out csv
    make_job --nodes 1250 "${job[@]}" --out wide
    for _ in {1..7}; do
        timed ours "${card[@]}" --csv-dir csv
        # shellcheck disable=SC2016
        timed theirs mawk -F, '{ for (i = 2; i <= NF; i++) sum += $i } END { print sum }' csv/*.csv
        timed wider "${card[@]}" --csv-dir wide
    done
    verdict "a sample of 10,000 GPUs over 512" "$(median <wider) s" "$(calc "$(median <wider) / 1250 / ($(median <ours) / 64)")" 1.2
    verdict "  its MiB" "" "$(peak_mib "${card[@]}" --csv-dir wide)" 500
    rm -r wide
    compare_medians "a card from CSV" 0.5 mawk
    verdict "  its MiB" "" "$(peak_mib "${card[@]}" --csv-dir csv)" 100

    start_victoria victoria
    make_job --nodes 64 "${job[@]}" --format jsonl --out - | get --data-binary @- "$VICTORIA/api/v1/import"
    get "$VICTORIA/internal/force_flush"
    sleep 5 # for its merges to end
    metrics=$("${card[@]}" --tsdb-url "$VICTORIA" | jq -r '[.stats | .gauges[], .counters[] | .metrics[]] | unique | join("|")')
    for _ in {1..7}; do
        timed ours "${card[@]}" --tsdb-url "$VICTORIA"
        timed theirs get "$VICTORIA/api/v1/export" --data-urlencode "match[]={__name__=~\"$metrics|rocm_ras_.*|.*_info\"}"
    done
    compare_medians "a card from VictoriaMetrics" 2 curl
}

cpu_ns() { cat /proc/"$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f\n", sum }'; }

# scrape_cost COMMAND...: it gets an address as its last word. Prints the milliseconds of a scrape, and its MiB.
scrape_cost() {
    local address pid before
    address=127.0.0.1:$(free_port)
    "$@" "$address" 2>/dev/null &
    pid=$!
    await_url "$address/metrics"
    before=$(cpu_ns $pid)
    get --rate 50/s "$address/metrics?[1-1000]" >/dev/null
    echo "$(calc "($(cpu_ns $pid) - $before) / 1e9") $(awk '/^VmRSS/ { printf "%.1f", $2 / 1024 }' /proc/$pid/status)"
    stop_servers $pid
}

exporter() {
    local our_ms our_mib their_ms their_mib
    read -r our_ms our_mib < <(scrape_cost "$firn" monitor --listen)
    read -r their_ms their_mib < <(scrape_cost "$SERVER_BIN/prometheus-node-exporter" --collector.disable-defaults \
        --collector.{cpu,meminfo,diskstats,netdev,infiniband,rapl,drm} --web.disable-exporter-metrics --web.listen-address)
    verdict "CPU for a scrape" "firn $our_ms ms, node_exporter $their_ms ms" "$(calc "$our_ms / $their_ms")" 0.5
    verdict "  resident memory" "firn $our_mib MiB, node_exporter $their_mib MiB" "$(calc "$our_mib / $their_mib")" 0.5
}
