#!/usr/bin/env bats
# Jobs with two ranks on each of two NFS clients. A client believes for 30 s what it has seen of a directory.
# shellcheck disable=SC2016

load platforms
load guest
load nfs
load ../cli/meetings

# look_at PATH...: each client notes whether they exist, and what they hold.
look_at() {
    local client
    for client in alpha beta; do
        on $client ls -la "$@" >/dev/null 2>&1 || true
    done
}

# launch FORM DIRECTORY NAME [OPTION...]: leaves in log/NAME the summary, and when each rank's program began and ended.
launch() {
    local firn=(firn run --name "$3" "${@:4}" --) log=$WORK/log/$3 line
    [[ $1 == around ]] && line=("${firn[@]}" "${ACROSS[@]}") || line=("${ACROSS[@]}" "${firn[@]}")
    local program='echo "start-$PMI_RANK $EPOCHREALTIME" >>$0; sleep 0.2; echo "end-$PMI_RANK $EPOCHREALTIME" >>$0'
    echo "launch $EPOCHREALTIME" >"$log.times"
    on "${LOGIN:-alpha}" env -C "$WORK/$2" "${line[@]}" bash -c "$program" "$log.times" 2>"$log.summary" ||
        echo "$3: status $?" >>"$WORK/log/failures"
    echo "return $EPOCHREALTIME" >>"$log.times"
}

# Every other launch has -o: by turns a new name, and one that the server has just removed behind both clients' backs.
launch_ten_times() {
    local form place i
    start_nfs "$1"
    mkdir log
    touch log/failures
    launch around disk warm-up
    for form in around inside; do
        launch $form disk $form-local
        for ((i = 0; i < 10; i++)); do
            place=$WORK/nfs/$form-$i
            ((i % 4 != 3)) || on beta mkdir -p "$place/collect"
            look_at "$WORK"/nfs{,/.firn} "$place"{,/collect,/manifest.json}
            rm -rf "export/$form-$i"
            if ((i % 2)); then launch $form nfs $form-$i -o $form-$i; else launch $form nfs $form-$i; fi
        done
    done
    stop_nfs
}

# stand_in PROGRAM SCRIPT
stand_in() {
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}

# is_whole RUN
is_whole() {
    [[ -e $1/report.html ]]
    analyse "$1"
    check '.run.complete and undegraded and .machine.host != null and all(.ranks[]; .exit_code == 0 and .sampled)'
    check '[.ranks[].host] == ["alpha", "beta", "alpha", "beta"]'
}

nothing_is_hidden() {
    is "$(find served -path '*/.meeting*' -o -name '.*' ! -name .firn ! -name .gitignore)" ""
}

# delay TIMES BASELINE: the most by which any event came later after its launch than in the baseline.
delay() {
    awk '$1 == "launch" { start = $2 } NR == FNR { usual[$1] = $2 - start; next }
        { late = $2 - start - usual[$1]; most = late > most ? late : most; events++ }
        END { print events == 10 ? most + 0 : "null" }' "$2" "$1"
}

ten_launches_each_way() {
    local form i runs delays=()
    need_guest amd64
    # The first rank asks git before it makes the run. With a slow one, the others look for that run too early.
    mkdir .git
    stand_in git 'sleep 0.3'
    in_guest "${STEADY_CLOCK[@]}" -- launch_ten_times "$1"
    for form in around inside; do
        for ((i = 0; i < 10; i++)); do
            delays+=("$(delay log/$form-$i.times log/$form-local.times)")
        done
    done
    echo "# seconds later than on a local disk: ${delays[*]}" >&3
    is "$(<log/failures)" ""
    for form in around inside; do
        for ((i = 0; i < 10; i++)); do
            cat log/$form-$i.summary
            is "$(grep -c '^Report:' log/$form-$i.summary)" 1
            mapfile -t runs < <(find served -maxdepth 2 -name "$form-$i*")
            is ${#runs[@]} 1
            is_whole "${runs[0]}"
        done
    done
    nothing_is_hidden
    check '$delays | splits(" ") | tonumber | at_most(2)' --arg delays "${delays[*]}"
}

@test "NFS 4.2: ten launches each way give a run each, and none is over 2 s late" {
    ten_launches_each_way 4.2
}

@test "NFS 3: ten launches each way give a run each, and none is over 2 s late" {
    ten_launches_each_way 3
}

take_steps() {
    local rank clients=(alpha beta) ranks=()
    start_nfs "$1"
    for rank in 0 1 2 3; do
        on "${clients[rank % 2]}" timeout 600 "$WORK/meetings" "$WORK/nfs/runs" $rank 4 60 >rank-$rank &
        ranks+=($!)
    done
    wait "${ranks[@]}" || true
    stop_nfs
}

@test "steps that follow each other at once each have one run and one finisher" {
    need_guest amd64
    build_meetings
    for version in 4.2 3; do
        rm -rf served export disk nfs
        in_guest -- take_steps $version
        met_in_each_step 4 60 rank-*
        nothing_is_hidden
    done
}

calibrate_in_shared_home() {
    start_nfs 4.2
    export XDG_CACHE_HOME=$WORK/nfs/cache
    mkdir -p log export/cache/firn
    touch log/failures
    launch around disk warm-up
    launch around nfs uncalibrated
    rm settings/firn.toml
    # Rank 0 then replaces the manifest that another client has written, and will read again.
    LOGIN=beta launch around nfs calibrated -o run
    stop_nfs
}

@test "nodes that share a home calibrate once between them, and the run has the ceilings" {
    need_guest amd64
    stand_in firn-calibrate "hostname >>$WORK/calibrations; sleep 1; echo dram_bandwidth 1 1000000 1234e6 1234e6 1 triad"
    in_guest "${STEADY_CLOCK[@]}" -- calibrate_in_shared_home
    cat log/calibrated.summary
    is "$(wc -l <calibrations)" 1
    is "$(<log/failures)" ""
    analyse served/run
    # The calibrator's second, and the two that NFS may cost.
    check "$(delay log/{,un}calibrated.times) | between(0.5; 3)"
    check '.ceilings.dram_bandwidth.value == 1234e6'
}
