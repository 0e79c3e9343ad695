#!/usr/bin/env bats
# A finding names a loop's cause on evidence that does not depend on the machine's speed. `make accuracy` holds the gains.
# shellcheck disable=SC2016,SC2086

load helpers
load advice
load cluster
load tracing

# shellcheck disable=SC2034
SETTING=$DENSE_SAMPLING

# advised SAMPLER PROGRAM PERCENT: as an ordinary user. Its planted cause is left in CAUSE.
advised() {
    [[ $(uname -m) == x86_64 ]] || skip "loops are studied on x86-64 only"
    local source flags
    IFS=$'\t' read -r source _ CAUSE _ flags _ < <(cases "^$2\$")
    build_case app "$source" $flags
    rm -rf run
    as_user firn run -o run --sampler "$1" -- ./app "$2" "$3" 2>summary
    analyse run
}

# names FUNCTION EVIDENCE: a busy machine adds findings of its own.
names() {
    check 'first(.findings[] | select(.kind != "off-cpu")) | .cause == $cause and .function == $function and
        (.evidence | join("; ") | contains($evidence))' --arg cause "$CAUSE" --arg function "$1" --arg evidence "$2"
    check '.run.wall_seconds as $wall | .findings[] | select(.cause == $cause).expected_gain_seconds |
        0 < .low and .low < .high and .high - .low <= $wall / 2' --arg cause "$CAUSE"
    contains "$(full_summary)" "$2"
}

@test "causes in a loop's instructions, and no flag that is set already" {
    advised auto reduction 30
    names dot "a chain of"
    lacks "$(ask '.findings[].text')" "-O3"
    advised timer quotients 40
    names normalise "not change in the loop"
    advised auto blending 25
    names blend "compiled with -O2"
    check '.findings[] | select(.cause == "not-vectorised").text | contains("compile with -O3")'
    advised auto filters 60
    names first::filter "a chain of 1 operation"
    check 'all(.findings[]; .cause != "not-vectorised")'
}

@test "causes in a loop's data" {
    advised timer columns 80
    names sum_columns "it uses 8 of every 64 bytes"
    check 'hottest.loop.streams[0] | .step_bytes == 16384 and (.range_bytes | between(16e6; 48e6))'
    advised auto list 30
    names walk_list "its addresses jump about"
    advised auto banded 50
    check 'all(.findings[]; .cause != "memory-latency") and any(hottest.loop.streams[]; .pattern == "irregular")'
    (($(nproc) > 1)) || skip "there is one CPU"
    advised auto counters 70
    names count_events "different bytes of one cache line"
}

@test "denormal operands, with each sampler" {
    need_ptrace
    grep -q GenuineIntel /proc/cpuinfo || skip "denormals cost this CPU little"
    for sampler in $(samplers); do
        advised "$sampler" decay 80
        names damp "have met a denormal operand"
    done
}

@test "a debug build, with and without its flags, and the reference BLAS" {
    advised auto smoothing 30
    names smooth "compiled with -O0"
    strip -g app
    profile auto -- ./app smoothing 30
    names smooth "keeps its variables on the stack"
    advised auto products 15
    names first::products '`dgemm_` lies in'
    check '.libraries[0] | .name == "libblas.so.3" and .share.value > 0.8'
}

@test "code at its limit is promised nothing, and two divides among hundreds are no cause" {
    for program in tuned orbit series; do
        advised auto $program 60
        check '[.findings[] | select(.kind != "off-cpu")] | length > 0 and all(.expected_gain_seconds == null and .cause != "divides")'
    done
    contains "$(full_summary)" "the cause is unknown"
    is "$(grep -c -- --count-flops summary)" 1
}

@test "compare holds the expected gain beside the obtained one" {
    advised auto powers 40
    build_case app first.c -O2 -DCURED
    firn run -q -o cured -- ./app powers 40
    contains "$(firn compare run cured)" "that range."
    firn compare run cured --json >report.json
    check '.advice | (.findings[] | select(.cause == "slow-library").now == "gone") and .expected_gain_seconds.high > 0'
    check '.advice.obtained_gain_seconds - (.seconds | .base - .new) | near(0; 1e-6)'
    firn compare run run --json >report.json
    check '.advice | .expected_gain_seconds == null and all(.findings[]; .now == "remains")'
}

@test "one process gets no advice about ranks, and MPI's daemon is no wait" {
    CC=mpicc.openmpi build app mpi_paths.c
    for launcher in "" "mpirun.openmpi -n 1"; do
        profile auto -- $launcher ./app 50
        check '.findings | length > 0 and all(.kind != "communication" and (.text | test("rank") | not))'
        check '([.split[].seconds.value // 0] | add) < 1.6 * .run.wall_seconds'
    done
}

@test "--faster shortens a function where it runs, and refuses what it cannot find" {
    CC=mpicc.openmpi build app mpi_paths.c
    profile auto --trace -- mpirun.openmpi -n 2 ./app 30
    local computing saved
    saved=$(ask 'hot("on_path").seconds.value + hot("off_path").seconds.value')
    replay
    computing=$(ask '[.by_rank[].compute_seconds] | tojson')
    replay --faster on_path=1000 --faster off_path=1000
    check '(($before[0] - .by_rank[0].compute_seconds) / $saved | near(1; 0.15)) and (.by_rank[1].compute_seconds / $before[1] | near(1; 0.05))' \
        --argjson before "$computing" --argjson saved "$saved"
    check '.replay.text | contains("with `on_path` 1000 times faster and `off_path`")'
    run -1 firn simulate run --faster on_pth=2
    contains "$output" "such as 'on_path'"
    run -1 firn simulate run --faster MPI_Barrier=2
    contains "$output" "--latency"
    for bad in on_path on_path=0.5 =2 on_path=fast on_path=inf; do
        exits 2 firn simulate run --faster $bad
    done
}
