#!/usr/bin/env bats
# Jobs that end badly.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
export SETTING=$DENSE_SAMPLING

# signal_job NUMBER -|"" PREFIX...: signals a job's group or its leader; leaves `out` and `status`.
signal_job() {
    rm -rf out run
    ./habits job "${@:3}" ./habits count "$1" >out 3>&- &
    local job=$! status=0
    wait_for grep -qs ready out
    kill "-$1" -- "$2$job"
    wait $job || status=$?
    echo $status >>out
}

arrives_once() {
    build habits habits.c
    signal_job "$1" "$2"
    mv out bare
    grep -qx 'caught 1' bare
    for sampler in $(samplers); do
        signal_job "$1" "$2" firn run -o run --sampler "$sampler" --
        diff bare out
        analyse run
        check '.run.exit_code == 7 and hot("work") and hot("work_afterwards")'
    done
}

@test "SIGTERM to firn alone arrives once" { arrives_once 15 ""; }
@test "SIGTERM to the whole group arrives once" { arrives_once 15 -; }
@test "SIGUSR1 to firn alone arrives once" { arrives_once 10 ""; }
@test "SIGUSR2 to the whole group arrives once" { arrives_once 12 -; }
@test "SIGINT to the whole group arrives once" { arrives_once 2 -; }

# signal_each COMMAND: sends SIGTERM to the processes that the command lists for firn's ID.
signal_each() {
    rm -rf out run
    ./habits job firn run -o run -- ./habits count 15 >out 3>&- &
    wait_for grep -qs ready out
    # shellcheck disable=SC2046
    kill -TERM $(bash -c "$1" - $!)
    exits 7 wait $!
    grep -qx 'caught 1' out
}

@test "SIGTERM to every process in turn, as Slurm sends it, arrives once" {
    build habits habits.c
    signal_each 'echo $1; pgrep -P $1'
    OWN_GROUP=1 signal_each 'echo $1; pgrep -P $1'
}

@test "SIGTERM to all that is named firn, or to a group that the application has left, arrives once" {
    build habits habits.c
    signal_each 'pgrep -g $1 -f firn'
    OWN_GROUP=1 signal_each 'pgrep -g $1'
}

@test "Ctrl-C at a real terminal arrives once, and the profile is saved" {
    build habits habits.c
    { wait_for grep -qs ready typescript && printf '\003' && wait_for test -e run/report.html; } |
        exits 7 ./habits job script -qfec 'exec firn run -o run -- ./habits count 2' typescript
    grep -q 'caught 1' typescript
    analyse run
    check '.run.exit_code == 7 and hot("work_afterwards")'
}

killed_run() {
    build habits habits.c
    build app burn.c
    rm -rf run
    ./habits job firn run -o run --sampler "$1" -- sh -c './app; sleep 100' 3>&- &
    wait_for recorded work run
    kill -KILL -- -$!
    exits 137 wait $!
    wait_for sh -c "! pgrep -g $! -r R,S,D >/dev/null"
}

@test "after SIGKILL to everything, the run is reported as cut short" {
    for sampler in $(samplers); do
        killed_run "$sampler"
        analyse run
        check 'degraded("run-incomplete") and (.run | (.complete | not) and .exit_code == null)'
        check 'hot("work").resolution == "line"'
        contains "$(full_summary)" "cut short"
    done
}

@test "a copy of a killed run opens no binary without --resolve" {
    killed_run auto
    cp -r run copy
    analyse copy
    check 'degraded("names-withheld") and all(.hotspots[]; .resolution == "unresolved" and .source == [])'
    analyse copy --resolve
    check '(degraded("names-withheld") | not) and hot("work").resolution == "line"'
}

@test "when only firn is killed, the application and its journal go on" {
    build app burn.c
    exits 137 firn run -o run -- sh -c 'kill -KILL $PPID; ./app; touch finished' 3>&-
    wait_for test -e finished
    wait_for /usr/bin/python3 -c 'from fcntl import *; lockf(open("run/collect/0.journal", "a"), LOCK_EX | LOCK_NB)' 2>/dev/null
    analyse run
    check 'hot("work").resolution == "line"'
}

@test "a run that is still going can be reported, and is not spoilt by that" {
    build app burn.c
    build next burn.c -DNAME=later
    firn run -o run -- bash -c './app; wait_for recorded work run; firn report --json run >report.json; ./next'
    check '.degradations[] | select(.name == "run-incomplete").reason | contains("still going")'
    mv report.json early.json
    analyse run
    check '.run.complete and hot("later") and hot("work").samples >= $early[0].hotspots[0].samples' --slurpfile early early.json
    cp -r run again
    rm -r again/pivot
    firn report --json --resolve again >again.json
    check '.sampling.samples == $again[0].sampling.samples' --slurpfile again again.json
}

@test "on a full disk the application finishes, with one warning and a readable run" {
    need_namespaces
    build app burn.c
    mkdir small
    unshare -rm bash -c 'mount -t tmpfs -o size=64k none small
        firn run -o small/run -- bash -c "./app; wait_for recorded work small/run; cat /dev/zero >small/filler 2>/dev/null
            for i in \$(seq 300); do cp app app\$i; ./app\$i 0.004; done; exit 5" 2>summary
        echo $? >status
        firn report --json small/run >report.json'
    [[ $(<status) == 5 && $(grep -c recording-stopped summary) == 1 ]]
    grep -q 'No space left' <(summary_text)
    check '(.run.complete | not) and hot("work")'
}

@test "a limit on file size does not change the exit code" {
    build app burn.c
    same_as_bare 'ulimit -f 4; under ./app 0.3 9'
    grep -qx 'status 9' bare.out
}

@test "a named directory that cannot be used is refused before the launch" {
    mkdir locked full
    chmod 555 locked
    touch full/precious
    for directory in locked/run full; do
        run as_user firn run -o "$directory" -- touch launched
        ((status == 125))
        contains "$output" "$directory"
    done
    [[ ! -e launched && $(ls full) == precious ]]
}

@test "where the default cannot be written, the run moves, and says so first" {
    mkdir locked
    chmod 555 locked
    cd locked
    TMPDIR=$WORK run as_user firn run -- echo launched
    ((status == 0))
    contains "${output%%launched*}" output-moved
    ls "$WORK"/firn-*/echo-*/report.html
}

@test "runs that start together get directories of their own" {
    local jobs=()
    for i in {1..8}; do
        firn run -q --name same -- sh -c "exit $i" 3>&- &
        jobs+=($!)
    done
    wait "${jobs[@]}" || true
    [[ $(jq .ending.exit_code .firn/same-*/manifest.json | sort | xargs) == "1 2 3 4 5 6 7 8" ]]
    [[ $(<.firn/.gitignore) == '*' ]]
}

refuses_in_one_line() {
    run timeout 20 firn report "$1"
    ((status == 1 && ${#lines[@]} == 1))
    contains "$output" "$2"
}

@test "an empty run, a cut manifest and a newer format are refused in one line" {
    profile auto -- true
    mkdir empty
    refuses_in_one_line empty manifest.json
    cp run/manifest.json whole
    head -c 200 whole >run/manifest.json
    refuses_in_one_line run manifest.json
    jq '.format = 999' whole >run/manifest.json
    refuses_in_one_line run upgrade
    rm run/manifest.json && mkfifo run/manifest.json
    refuses_in_one_line run "not a regular file"
}

@test "a cut table is made up for by the journal" {
    build app burn.c
    profile auto -- ./app
    mv report.json whole.json
    truncate -s 100 run/pivot/samples.parquet
    analyse run
    check 'degraded("run-damaged") and hot("work") and .hotspots == $whole[0].hotspots' --slurpfile whole whole.json
}

@test "a cut journal gives the blocks that are sound" {
    cp -r "$ROOT/tests/runs/format-1" run
    truncate -s 100 run/pivot/samples.parquet
    for row in "95202 2954" "80000 1880" "50000 942" "0 0"; do
        truncate -s "${row% *}" run/collect/0.journal
        analyse run
        check "degraded(\"run-damaged\") and .sampling.samples == ${row#* }"
    done
}
