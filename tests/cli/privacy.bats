#!/usr/bin/env bats
# What a run must not give away, and what a mishap must not cost.
# shellcheck disable=SC2016

load helpers

# holds_nothing TEXT PATH...
holds_nothing() {
    [[ -e $2 ]] && ! grep -rla -- "$1" "${@:2}"
}

@test "passwords and tokens on the command line reach the application, and nothing else" {
    local words=(env HF_TOKEN=hunter1 OMP_NUM_THREADS=2 sh -c 'echo "$HF_TOKEN $*" >seen' -
        --password=hunter2 --token hunter3 postgres://me:hunter4@db/x --max-tokens 512)
    firn run -o run -- "${words[@]}" 2>summary
    is "$(<seen)" "hunter1 --password=hunter2 --token hunter3 postgres://me:hunter4@db/x --max-tokens 512"
    firn run -o ranks -- mpirun.openmpi -n 1 -x WANDB_API_KEY=hunter5 true 2>>summary
    for run in run ranks; do
        firn report --no-source $run >>summary
        firn export $run --format perfetto -o $run/trace.json
    done
    firn compare run ranks --html run/change.html >>summary
    exits 127 firn run -- API_KEY=hunter6 true 2>>summary
    holds_nothing hunter run ranks summary
    analyse run
    is "$(ask '.run.command | del(.[3:7]) | join(" ")')" \
        "env HF_TOKEN=[redacted] OMP_NUM_THREADS=2 --password=[redacted] --token [redacted] postgres://me:[redacted]@db/x --max-tokens 512"
}

@test "a run that was stored with a secret does not show it" {
    firn run -q -o run -- true
    jq '.command += ["--password=hunter2"]' run/manifest.json >edited
    mv edited run/manifest.json
    firn report --no-source run >summary
    holds_nothing hunter summary run/report-no-source.html
    analyse run
    check '.run.command[1] == "--password=[redacted]"'
}

# The 8 bytes of a register, as a journal's varint and in hexadecimal.
varint_of() {
    local value=0 i
    for i in {7..0}; do value=$((value << 8 | $(printf %d "'${1:i:1}"))); done
    for _ in {1..8}; do
        printf ' %02x' $((value & 127 | 128))
        value=$((value >> 7))
    done
}

@test "a key in the registers is not in the run, whose journals only their owner can read" {
    build app misleading.c
    build pmu.so stand_in_pmu.c -shared -fPIC
    local way key=KEYabcdeFGHijklm
    for way in $(samplers) "auto --count-flops"; do
        # shellcheck disable=SC2086
        API_KEY=$key LD_PRELOAD=$WORK/pmu.so STAND_IN_EVENTS=$NO_FLOP_EVENTS profile $way -- ./app hold-key
        holds_nothing "${key:0:8}" run
        lacks "$(od -An -v -tx1 run/collect/0.journal | tr -d '\n')" "$(varint_of "${key:0:8}")"
        lacks "$(od -An -v -tx1 run/collect/0.journal | tr -d '\n')" "$(varint_of "${key:8}")"
        if [[ $way == perf && $(uname -m) == x86_64 ]]; then
            firn export run --format csv -o tables
            (($(wc -l <tables/pairs.csv) > 10)) # so registers were read
        fi
    done
    is "$(stat -c %a run/collect run/collect/0.journal | xargs)" "700 600"
    if ((EUID == 0)); then
        as_user firn report --json run >report.json
        check 'hot("mix") and (degraded("run-damaged") | not)'
    fi
}

@test "a macro on the compiler's recorded command line is not in the run" {
    CC=clang build app burn.c -grecord-command-line -DDB_PASSWORD=hunter1 -D WORD=hunter2
    firn run -q -o run -- ./app
    firn export run --format csv -o tables
    grep -q 'clang version.* -O2' tables/functions.csv
    holds_nothing hunter tables
}

@test "on a full disk a good file stays as it is, and no draft is left" {
    need_namespaces
    build app burn.c
    firn run -q -o run -- ./app
    mkdir small
    unshare -rm bash -ec 'mount -t tmpfs -o size=256k none small
        mkdir small/tables
        for name in card.md linked.md target.md page.html stacks tables/hotspots.csv tables/samples.csv; do echo good >small/$name; done
        ln small/linked.md small/twin.md
        ln -s target.md small/link.md
        cat /dev/zero >small/filler 2>/dev/null || true
        ls -AR small >before
        for name in card.md linked.md link.md new.md; do
            firn inspect report --run run --format html -o small/$name 2>>messages && exit 1
        done
        firn compare run run --html small/page.html >/dev/null 2>>messages && exit 1
        firn export run --format folded -o small/stacks 2>>messages && exit 1
        truncate -s -4096 small/filler # room for the first table alone
        firn export run --format csv -o small/tables 2>>messages && exit 1
        ls -AR small | diff before -
        cat small/*.md small/page.html small/stacks small/tables/* | sort -u >contents'
    is "$(<contents)" good
    is "$(grep -c 'No space left' messages)" 7
}

@test "an output that is a link, a pipe or a private file stays one" {
    firn run -q -o run -- true
    echo old >target
    chmod 640 target
    ((EUID)) || chgrp 123 target
    local before
    before=$(stat -c %a:%g target)
    ln -s target link
    firn export run --format perfetto -o link
    [[ -L link && $(stat -c %a:%g target) == "$before" ]]
    firn export run --format perfetto -o /dev/stdout | cmp - target
}

@test "a full disk is named as such, also later and for ranks" {
    need_namespaces
    build app burn.c
    mkdir small
    for launcher in env "mpirun.openmpi -n 1"; do
        unshare -rm bash -ec 'mount -t tmpfs -o size=128k none small
            firn run -o small/run -- $1 sh -c "cat /dev/zero >small/filler 2>/dev/null; ./app" 2>summary
            rm small/filler
            firn report --json small/run >report.json' - "$launcher"
        grep -q 'No space left' <(summary_text)
        check '.degradations[] | select(.name == "recording-stopped").reason | contains("No space left")'
        check '[degraded("run-incomplete", "run-damaged", "collector-died")] | any | not'
    done
}

@test "a run that the job removes is named as such, and does not come back" {
    for launcher in "firn run -o run --" "firn run -o run -- mpirun.openmpi -n 2" "mpirun.openmpi -n 2 firn run -o run --"; do
        $launcher sh -c 'sleep 1; rm -rf run' 2>summary
        is "$(grep -oE '(run|recording|collector|counting|directory)-[a-z-]+' summary)" run-removed
        [[ ! -e run ]]
    done
}
