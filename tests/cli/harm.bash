# shellcheck shell=bash
# Every way in which firn can watch a process, for programs that must not notice.

# ways: one to a line, as the words that go before the command. High rates make rare moments common.
# Without ptrace the timer is a preloaded library, as is the counting of FLOPs.
ways() {
    local run="firn run -q --no-sensors"
    if has_perf; then echo "$run --sampler perf --count-flops --"; fi
    echo "$run --sampler timer --frequency 10000 --"
    echo "$run --sampler timer --frequency 2000 --count-flops --"
    echo "./refuse_perf --and-ptrace $run --"
    echo "./refuse_perf --and-ptrace $run --count-flops --"
}

# unharmed COMMAND...: it ends well for an ordinary user, with the same output in each way.
unharmed() {
    local way
    [[ -e refuse_perf ]] || build refuse_perf refuse_perf.c
    as_user timeout 60 "$@" >bare.out 2>&1 || { cat bare.out && return 1; }
    while read -ra way <&4; do
        echo "${way[*]} $*"
        as_user timeout -s KILL 60 "${way[@]}" "$@" >firn.out 2>&1 || echo "status $?" >>firn.out
        diff bare.out firn.out || return
    done 4< <(ways)
}
