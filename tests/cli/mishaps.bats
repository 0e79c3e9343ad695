#!/usr/bin/env bats
# Kills and full disks at random moments. MISHAPS=100 tries more of each.
# shellcheck disable=SC2016

load helpers

# The run opens, or firn says in one line why not.
opens_or_explains() {
    local status=0
    firn report --json "$1" >report.json 2>message || status=$?
    if ((status == 0)); then
        jq -en input.run report.json >/dev/null || return
        echo opens
    else
        cat message >&2
        ((status == 1 && $(wc -l <message) == 1)) || return
        grep -qF "$1" message || return
        echo explained
    fi
}

@test "whichever of firn's processes are killed, and whenever, the application finishes" {
    build app burn.c
    local victims=(firn firn-agent firn-sensors 'firn.*|signal-witness') options=("--sampler auto" "--sampler timer" --count-flops) round started
    RANDOM=1
    for ((round = 0; round < ${MISHAPS:-12}; round++)); do
        rm -rf run started.* finished
        # shellcheck disable=SC2086
        setsid firn run -q -o run ${options[round % 3]} -- sh -c 'touch started.$$; ./app 0.25 && touch finished' >out 2>&1 3>&- &
        sleep "0.$(printf %03d $((round % 5 ? RANDOM % 330 : RANDOM % 20)))"
        pkill -KILL --echo -s $! -x "${victims[RANDOM % 4]}" >killed || true
        wait $! || true
        wait_for sh -c "! pgrep -s $! -r R,S,D >/dev/null"
        # Until its exec the application is called firn too, so pkill may pick it, and strike just after.
        started=$(compgen -G 'started.*') || true
        [[ -z $started || -e finished ]] || grep -qF "(pid ${started#*.})" killed
        opens_or_explains run >>outcomes
    done
    echo "# $(sort outcomes | uniq -c | xargs)" >&3
    grep -q opens outcomes
}

@test "wherever the disk fills, the application keeps its status, or is never started" {
    need_namespaces
    build app burn.c
    mkdir small
    export -f opens_or_explains summary_text
    RANDOM=1
    for ((round = 0; round < ${MISHAPS:-12}; round++)); do
        rm -f finished
        unshare -rm bash -ec 'mount -t tmpfs -o size=$1k none small
            status=0
            firn run -o small/run -- sh -c "./app 0.1; touch finished; exit 5" 2>summary || status=$?
            if [[ -e finished ]]; then ((status == 5)); else ((status == 125)); fi
            [[ -e finished && -e small/run/report.html ]] || grep -q "No space" <(summary_text)
            opens_or_explains small/run >>outcomes' - $((4 + RANDOM % (round % 2 ? 40 : 400)))
    done
    echo "# $(sort outcomes | uniq -c | xargs)" >&3
    grep -q opens outcomes
}
