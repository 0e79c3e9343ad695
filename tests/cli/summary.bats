#!/usr/bin/env bats
# The summary: one screen, as frank as the JSON, with nothing said twice and only remedies that apply.
# shellcheck disable=SC2016

load helpers

# fits_screen FILE
fits_screen() {
    (($(wc -l <"$1") <= 40))
    # A path is never broken.
    (($(grep -v '^R[a-z]*: ' "$1" | LC_ALL=C.UTF-8 wc -L) <= 100))
}

# says_nothing_twice FILE: no sentence or clause of six words or more.
says_nothing_twice() {
    is "$(tr -s ' \n' ' ' <"$1" | sed -E 's/[.;:] /\n/g; s/ \(/\n/g' | awk 'NF >= 6' | sort | uniq -d)" ""
}

is_frank() {
    local sentence
    while read -r sentence; do
        contains "$(summary_text)" "$sentence"
    done < <(ask '.gaps[], .findings[0].text // empty, (.degradations[] | .name, .reason, .remedy)')
}

@test "the summary of each stored run fits a screen, and keeps its gaps and its first finding" {
    local stored
    for stored in "$ROOT"/tests/runs/format-*/; do
        echo "$stored"
        rm -rf run
        cp -r "$stored" run
        firn report run >summary
        analyse run
        fits_screen summary
        says_nothing_twice summary
        is_frank
    done
}

@test "--full adds the evidence and the tables that a screen has no room for" {
    cp -r "$ROOT/tests/runs/format-2-waits" run
    firn report run >summary
    contains "$(<summary)" "More:   firn report --full"
    lacks "$(<summary)" "Evidence of thread-imbalance"
    run ! grep -qx Files summary
    full_summary >summary
    contains "$(<summary)" "Evidence of thread-imbalance"
    grep -qx Files summary
    lacks "$(<summary)" "More:"
}

@test "a cure that two findings share is spelt out once" {
    cp -r "$ROOT/tests/runs/format-2-phases" run
    firn report run >summary
    contains "$(summary_text)" 'under `unpack`; work in place, or swap pointers instead of contents.'
    contains "$(summary_text)" 'under `pack`; the cure is the same as in 1.'
}

@test "a job with many troubles and no perf events ends in one screen, and no sentence comes twice" {
    build stalls stalls.c -fopenmp
    build refuse_perf refuse_perf.c
    as_user ./refuse_perf firn run -o run -- sh -c \
        'for case in lock churn small-writes critical; do firn annotate $case; ./stalls $case 0.4; done >/dev/null' 2>summary
    analyse run
    check 'degraded("perf-unavailable")'
    (($(</proc/sys/kernel/perf_event_paranoid) > 2)) || lacks "$(summary_text)" perf_event_paranoid=2
    sed '0,/^$/d' summary >closing
    fits_screen closing
    says_nothing_twice summary
    is_frank
}

@test "a run that is still going is not told to have its scheduler send SIGTERM" {
    build app burn.c
    mkfifo go
    firn run -q -o run -- sh -c './app 0.6; read -r _ <go' 3>&- &
    wait_for recorded work run
    analyse run
    echo >go
    wait $!
    check '.degradations[] | select(.name == "run-incomplete") |
        (.reason | contains("still going")) and .remedy == "report again once the job has ended"'
}

@test "a degradation has the remedy of its own cause" {
    build app burn.c -static
    firn run -q -o run --trace --count-flops -- ./app 0.05
    analyse run
    check '.degradations[] | select(.name == "trace-incomplete").remedy | contains("leave --trace out")'
    [[ $(uname -m) != x86_64 ]] ||
        check '.degradations[] | select(.name == "flops-uncounted").remedy == "link the program dynamically"'
}

@test "very long names keep their ends, and a reason that hotspots share is told once" {
    local long
    long=$(printf 'preconditioner%.0s' {1..15})
    build app three_parts.c "-Dfirst=${long}_a" "-Dmiddle=${long}_b"
    firn run -o run -- ./app 1.8 1 2>summary
    sed -i '0,/^$/d' summary
    fits_screen summary
    says_nothing_twice summary
    grep -q '….*preconditioner_a ' summary
    grep -q '….*preconditioner_b ' summary
}
