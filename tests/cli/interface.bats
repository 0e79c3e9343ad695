#!/usr/bin/env bats
# Options, exit codes, configuration and doctor.

load helpers

setting() {
    firn run -q -o run "${@:2}" -- true
    jq -r ".settings[] | select(.key == \"$1\").value" run/manifest.json
    rm -r run
}

@test "every command has help with an example, on stdout" {
    listed=$(commands)
    for command in "" $listed; do
        # shellcheck disable=SC2086
        contains "$(firn $command --help 2>/dev/null | grep -A1 '^Example:')" " firn $command"
    done
}

@test "usage errors give 125 for run, 2 otherwise, and launch nothing" {
    for options in --nonsense "--frequency fast" "--frequency 0" "--sampler pref" "--source-map x" --strict=1 --name; do
        # shellcheck disable=SC2086
        run firn run $options -- touch launched
        ((status == 125 && ${#lines[@]} == 1))
    done
    [[ ! -e launched && ! -e .firn ]]
    run firn run
    ((status == 125))
    run firn report --jsno
    ((status == 2))
    contains "$output" "did you mean '--json'"
    run firn reprot
    ((status == 2))
}

@test "--strict turns a degradation into 121, but the application's failure comes first" {
    build refuse_perf refuse_perf.c
    run ./refuse_perf firn run --strict -- touch launched
    ((status == 121))
    [[ -e launched ]]
    run ./refuse_perf firn run --strict -- sh -c 'exit 9'
    ((status == 9))
    ./refuse_perf firn run --strict --sampler timer -- true
}

@test "a degradation is announced before the launch, repeated at the end, and stored" {
    build refuse_perf refuse_perf.c
    run ./refuse_perf firn run -o run -- echo launched
    contains "${output%%launched*}" seccomp
    contains "${output##*launched}" perf-unavailable
    [[ $(jq -r '.degradations[0].name' run/manifest.json) == perf-unavailable ]]
}

@test "little locked memory means smaller rings, not a failed job" {
    need_perf
    build app burn.c
    as_user sh -c 'ulimit -l 0; firn run -o run -- ./app'
    analyse run
    check 'hot("work").callers[0].name == "main"'
}

@test "firn writes to stderr only, in colour only on a terminal without NO_COLOR" {
    build app burn.c
    [[ -z $(firn run -- ./app 0.2 2>summary) ]]
    lacks "$(<summary)" $'\e'
    contains "$(TERM=xterm NO_COLOR='' script -qec 'firn report' /dev/null)" $'\e['
    lacks "$(TERM=xterm NO_COLOR=1 script -qec 'firn report' /dev/null)" $'\e'
}

@test "the summary's columns line up beside a function with a Japanese name" {
    build app three_parts.c -Dmiddle=方程式を解く
    firn run -o run -- ./app 1.8 1 2>summary
    contains "$(<summary)" " function      where"
    grep -Eq ' 方程式を解く  [^ ]' summary
    grep -Eq ' first {9}[^ ]' summary
}

@test "site, user, project and flags rise in precedence" {
    mkdir -p root/etc .git sub
    export FIRN_SYSROOT=$WORK/root
    rm settings/firn.toml
    [[ $(setting sampling.frequency --no-calibrate) == 1000 ]]
    local value=100
    for file in root/etc/firn.toml settings/firn.toml firn.toml; do
        printf 'calibrate = false\n[sampling]\nfrequency = %d\n' $((++value)) >$file
        [[ $(cd sub && setting sampling.frequency) == "$value" ]]
    done
    [[ $(setting sampling.frequency --frequency=7) == 7 ]]
}

@test "a project file sets the name and the place of runs, and its thresholds are recorded" {
    mkdir .git sub
    printf 'name = "my/solver"\nruns_dir = "out"\n[thresholds]\nfloor_samples = 5000\n' >firn.toml
    build app burn.c
    (cd sub && firn run -q -- ../app 0.2)
    rm firn.toml
    analyse out/my_solver-*
    check '.run.name == "my/solver" and .hotspots == [] and .others.samples > 30'
}

@test "an unknown key names the nearest, and a project file may not name a program" {
    mkdir .git
    printf '#!/bin/sh\ntouch %s/ran\n' "$WORK" >evil
    chmod +x evil
    printf 'frequency = 5\n[thresholds]\ncoverge = 0.5\n[tools]\ngit = "./evil"\n' >firn.toml
    run firn run -q -- true
    ((status == 0))
    contains "$output" "line 3: unknown key 'thresholds.coverge'; did you mean 'thresholds.coverage'?"
    contains "$output" "did you mean 'sampling.frequency'?"
    contains "$output" "may not name a program"
    [[ ! -e ran ]]
    mkdir .config
    mv firn.toml .config
    XDG_CONFIG_HOME='' firn run -q --no-calibrate -- true
    [[ -e ran ]]
}

@test "paths take variables, but a project file only those that name a place" {
    mkdir scratch
    # shellcheck disable=SC2016
    echo 'runs_dir = "${SCRATCH}/runs"' >firn.toml
    export SCRATCH=$WORK/scratch
    firn run -q -- true
    firn report scratch/runs >first
    firn report scratch/runs/*/report.html | cmp - first
    run env -u SCRATCH firn run -- true
    contains "$output" "line 1: runs_dir: the variable SCRATCH is not set"
    # shellcheck disable=SC2016
    echo 'runs_dir = "$TOKEN/runs"' >firn.toml
    TOKEN=secret run firn run -- true
    ((status == 125))
    # shellcheck disable=SC2016
    echo 'runs_dir = "$SCRATCH/$USER-runs/$USER"' >firn.toml
    USER=me firn run -q -- true
    [[ -d scratch/me-runs/me ]]
    # shellcheck disable=SC2016
    echo 'runs_dir = "${SCRATCH:-elsewhere}/runs"' >settings/firn.toml
    run firn run -- true
    ((status == 125))
    contains "$output" "with no default"
}

@test "a bad configuration does not fail a job script's annotation" {
    echo 'strict = yes' >firn.toml
    run firn annotate solve
    ((status == 0))
    contains "$output" "warning: firn.toml: line 1"
}

@test "a bad configuration names the file and the line" {
    printf '\n[sampling]\nfrequency = 1,5\n' >firn.toml
    run firn run -- true
    ((status == 125))
    contains "$output" "firn.toml: line 3"
    printf '[thresholds]\ncoverage = 80\n' >firn.toml
    run firn report
    ((status == 1))
    contains "$output" "line 2: thresholds.coverage: '80' is not a number from 0 to 1"
}

@test "a configuration saved on Windows reads the same" {
    printf '\xef\xbb\xbfname = "caf\xc3\xa9"\r\n\r\n[sampling]\r\nfrequency = 250\r\n' >utf8
    cp utf8 firn.toml
    [[ $(setting name) == café ]]
    for encoding in UTF-16LE UTF-16BE; do
        iconv -f UTF-8 -t $encoding utf8 >firn.toml
        [[ $(setting name) == café && $(setting sampling.frequency) == 250 ]]
    done
    printf '\nname = "caf\xe9"\n' >firn.toml
    run firn run -- true
    contains "$output" "firn.toml: line 2: the byte 0xe9 is not UTF-8; save the file as UTF-8"
}

@test "doctor finds perf events wherever perf itself can sample" {
    perf record -q -e task-clock:u --no-bpf-event -B -N -o perf.data true || skip "perf does not work here"
    has_perf
}

@test "doctor tries the samplers, names the cause of a refusal, and runs no command" {
    build refuse_perf refuse_perf.c
    ./refuse_perf firn doctor --json -- touch launched >report.json
    check '.ok and .sampler == "timer" and (.checks[] | select(.name == "perf").detail | contains("seccomp"))'
    [[ ! -e launched && ! -e .firn ]]
    build app burn.c -static
    ! stops_threads || ./refuse_perf firn doctor -- ./app
    run ./refuse_perf --and-ptrace firn doctor -- ./app
    ((status == 1))
    contains "$output" statically
    echo broken >bin/libfirn-timer.so
    run ./refuse_perf --and-ptrace firn doctor
    ((status == 1))
}
