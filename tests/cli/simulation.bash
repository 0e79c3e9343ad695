# shellcheck shell=bash
# What the simulator's tests share.

# traces PATTERN [OPTION...]: the set t.
traces() {
    rm -f t.*
    /usr/bin/python3 "$ROOT/tests/tools/make_traces.py" "$1" t "${@:2}" >/dev/null
}

# nodes LIST...: the set t, from a jq list of nodes for each rank. Ids count from 0.
nodes() {
    local rank=0 list
    rm -f t.*
    for list; do
        # shellcheck disable=SC2016
        jq -n 'def comp($us): {node_type: "comp_node", runtime: $us};
            def send($to; $bytes): {node_type: "comm_send_node", comm_dst: $to, comm_size: $bytes};
            def recv($from; $bytes): {node_type: "comm_recv_node", comm_src: $from, comm_size: $bytes};
            def coll($type; $bytes): {node_type: "coll_comm_node", comm_type: $type, comm_size: $bytes};
            def after($ids): {data_deps: $ids};'"{nodes: [[$list] | to_entries[] | {id: .key} + .value]}" >t.$rank.json
        rank=$((rank + 1))
    done
}

# simulate ARGUMENT...: leaves ./run and report.json. By default a byte takes 1 ns, and a path 2 us.
simulate() {
    rm -rf run
    firn simulate -o run --name s --json --set Bandwidth=1GB/s --set CommCollectiveSynchronization=false "$@" >report.json
}

# lasts MICROSECONDS: until the last node.
lasts() {
    check ".last_node_seconds * 1e6 | near($1; 0.002)"
}

# refused WORDS ARGUMENT...: with status 1, and without leaving a run.
refused() {
    local status=0
    simulate "${@:2}" 2>message || status=$?
    contains "$(<message)" "$1" || return
    ((status == 1)) && [[ ! -e run ]]
}

# doubts NAME...: exactly these lower the result's quality.
doubts() {
    is "$(jq -r '.degradations[].name | select(. != "report-unavailable")' report.json | sort | xargs)" "$*"
    check ".quality == \"$([[ $# == 0 ]] && echo estimated || echo doubtful)\""
}

# laws LAW FIRST_SEED LAST_SEED
laws() {
    /usr/bin/python3 "$ROOT/tests/tools/simulation_laws.py" "$@"
}

need_samples() {
    SAMPLES=$ROOT/../shared/cases/chakra
    [[ -d $SAMPLES ]] || skip "the public samples are not here"
}

# record NAME [FIELDS]: its rows, of all shards.
record() {
    tail -qn +2 run/records/s-"$1"-[0-9]*.csv | cut -d, -f"${2:-1-}"
}
