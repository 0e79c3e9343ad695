#!/usr/bin/env bats
# Real machines: containers, nodes without a network, other languages.
# shellcheck disable=SC2016

load helpers
export SETTING=$DENSE_SAMPLING

@test "a program in a mount namespace gets its own names, not those of the host's file at that path" {
    need_namespaces
    mkdir image place
    build image/app burn.c
    build place/app burn.c -Dwork=decoy
    for sampler in $(samplers); do
        # The user namespace comes first: the timer does not reach into one.
        rm -rf run
        unshare -r firn run -q -o run --sampler "$sampler" -- unshare -m sh -c 'mount --bind image place && place/app 0.6'
        analyse run
        check 'hot("work").resolution == "line" and all(.hotspots[]; .name != "decoy")'
    done
}

@test "with DEBUGINFOD_URLS set, nobody is asked" {
    build app burn.c
    strip app
    /usr/bin/python3 -c 'import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
server.accept()
open("asked", "w")' >port 3>&- &
    HOLDERS+=($!)
    wait_for test -s port
    DEBUGINFOD_URLS=http://127.0.0.1:$(<port)
    export DEBUGINFOD_URLS
    profile auto -- ./app
    analyse run --resolve
    check '.hotspots[0].resolution == "unresolved"'
    [[ ! -e asked ]]
}

@test "a locale with a decimal comma changes no output" {
    mkdir locales
    I18NPATH=$ROOT/build/servers/usr/share/i18n localedef -i de_DE -f ISO-8859-1 locales/de_DE
    local german=(env LOCPATH="$WORK/locales" LC_ALL=de_DE) command
    [[ $("${german[@]}" printf %.1f 1) == 1,0 ]]
    build app burn.c
    "${german[@]}" firn run -q -o run --interval 0.05 -- ./app 1
    for command in "report --json" "plot --format svg" "plot --format gnuplot"; do
        # shellcheck disable=SC2086
        LC_ALL=C firn $command run >plain
        # shellcheck disable=SC2086
        "${german[@]}" firn $command run | cmp plain -
    done
    analyse run
    check 'counter("cpu-time").points > 12'
}
