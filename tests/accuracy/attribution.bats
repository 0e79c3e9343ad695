#!/usr/bin/env bats
# Programs of awkward shapes and habits, and jobs that end badly, get their time.
# shellcheck disable=SC2016

load all

# with_each_sampler COMMAND... -- WHAT VALUES TRUTHS TOLERANCE
with_each_sampler() {
    local sampler
    for sampler in $(samplers); do
        profile "$sampler" -- "${@:1:$#-5}" >/dev/null
        CASE="$BATS_TEST_DESCRIPTION, $sampler" figure "${@: -4}"
    done
}

@test "400 live threads" {
    build app shapes.c
    # Among 400 equals the agent may wait for a CPU until the program has ended.
    with_each_sampler nice -n 19 ./app live-threads -- seconds 'hot("first").seconds.value' 3.2 1
}

@test "3,000 passing threads" {
    build app shapes.c
    with_each_sampler ./app passing-threads 3000 -- "CPU time accounted for" \
        '.sampling.seconds + part("unsampled").seconds.value' .run.cpu_seconds.value 30%
    check '.sampling.method == "timer" and hot("second").seconds.value > 0.9'
}

@test "a loop in step with perf" {
    need_perf
    build app shapes.c
    for period in 0.001 0.004 0.01; do
        profile perf -- ./app in-step $period 2 >/dev/null
        figure "share, every $period s" '[hot("early_phase", "late_phase").share.value] | .[0] / add' 0.3 0.04
    done
}

@test "fork and execs" {
    build app shapes.c -no-pie
    build last burn.c -no-pie -DNAME=in_last
    with_each_sampler ./app fork-exec /usr/bin/env sh -c 'exec ./last 0.4' -- shares \
        'hot("first", "second", "in_last").share.value' '0.25, 0.25, 0.5' 0.03
    figure seconds .sampling.seconds 0.8 0.1
}

@test "two libraries at one address" {
    build app shapes.c
    build a.so burn.c -shared -fPIC -DNAME=in_a
    build b.so burn.c -shared -fPIC -DNAME=in_b
    with_each_sampler ./app plugins 1 0.3 -- "shares, one turn" 'hot("in_a", "in_b").share.value' '1 / 3, 2 / 3' 0.04
    with_each_sampler ./app plugins 20 0.021 -- "shares, 20 turns" 'hot("in_a", "in_b").share.value' '1 / 3, 2 / 3' 0.04
}

@test "stripped code" {
    build app split.c
    strip app
    with_each_sampler ./app -- shares '.hotspots[:3][].share.value' '0.5, 0.3, 0.2' 0.03
}

@test "namesakes, and many small functions" {
    for side in one two; do
        printf '#include "burn.h"\nAPART static void twin(double s) { BURN(s); }\nvoid %s(double s) { twin(s); }\n' $side >$side.c
    done
    echo 'void one(double), two(double); int main(void) { one(1); two(0.5); }' | gcc -O2 -g -I"$PROGRAMS" one.c two.c -x c - -o app
    with_each_sampler ./app -- "share of a namesake" '.hotspots[0].share.value' '2 / 3' 0.03
    {
        echo '#include "burn.h"'
        seq -f 'APART static void f%g(void) { BURN(0.005); }' 100
        echo "int main(void) { $(seq -f 'f%g();' 100) }"
    } | gcc -O2 -I"$PROGRAMS" -x c - -o flat
    with_each_sampler ./flat -- "share of their module" '.costs[0].share.value' 1 0.1
    check '.findings[0].kind == "library"'
}

@test "awkward surroundings" {
    build app burn.c
    build sanitized burn.c -fsanitize=address
    with_each_sampler ./sanitized -- "share under ASan" 'hot("work").share.value' 1 0.3
    unshare -pf true 2>/dev/null || skip "PID namespaces are refused here"
    with_each_sampler unshare -pf ./app -- "share in a PID namespace" 'hot("work").share.value' 1 0.1
}

@test "one function" {
    build app shapes.c
    build habits habits.c
    with_each_sampler ./app generated -- "share of generated code" '.hotspots[0].share.value' 1 0.1
    with_each_sampler ./app recursion 20 -- "inclusive share in recursion" 'hot("recurse").inclusive_share.value' 1 0.05
    with_each_sampler ./app huge-frame -- "share below a huge frame" 'hot("first").share.value' 1 0.1
    with_each_sampler ./habits coroutine -- "share in a coroutine" 'hot("work").share.value' 1 0.1
    with_each_sampler ./app text -- "share in printf" '.costs[0].share.value' 1 0.25
}

@test "awkward habits" {
    build habits habits.c
    with_each_sampler ./habits sigurg -- "seconds, handling SIGURG" \
        '[hot("work", "work_afterwards", "work_while_blocked").seconds.value] | add' 0.6 0.08
    with_each_sampler ./habits close-all -- "seconds, closing all" 'hot("work").seconds.value' 0.25 0.04
}

@test "a job that sleeps" {
    build app burn.c
    profile auto -- sh -c './app 0.6; sleep 0.6'
    figure "CPUs busy at first" '.timeline.series[0].rows[0].values[0]' 1 0.5
    with_each_sampler sh -c 'sleep 1; ./app 0.2' -- "CPU seconds" .run.cpu_seconds.value 0.2 0.05
    figure "share off the CPU" 'part("off_cpu").share.value' '1 / 1.2' 0.08
}

@test "a signal passed on" {
    build habits habits.c
    exits 7 profile auto -- sh -c '(sleep 0.4; kill -TERM $PPID) & exec ./habits count 15'
    figure seconds '[hot("work", "work_afterwards").seconds.value] | add' 0.5 0.08
}

# The journal may lack the last second.
@test "killed after 2.5 s" {
    build habits habits.c
    build app burn.c
    for sampler in $(samplers); do
        rm -rf run
        exits 137 ./habits job firn run -o run --sampler "$sampler" -- sh -c './app 2.5; kill -KILL 0'
        analyse run
        figure "seconds kept, $sampler" 'hot("work").seconds.value' 2 0.6
    done
}

@test "troubles of firn's own" {
    build app burn.c
    exits 137 firn run -o alone -- sh -c 'kill -KILL $PPID; ./app 0.5; touch finished' 3>&-
    wait_for test -e finished
    wait_for sh -c '! pgrep -x firn-agent'
    analyse alone
    figure "seconds, with firn killed" 'hot("work").seconds.value' 0.5 0.08
    profile auto -- sh -c './app 1.5; firn report --json run >/dev/null; ./app 0.5'
    figure "seconds, reported half-way" 'hot("work").seconds.value' 2 0.2
    with_each_sampler sh -c './app 1.5; pkill -KILL -P $PPID firn-agent' -- "seconds kept, with the agent killed" 'hot("work").seconds.value' 1.1 0.5
    need_namespaces
    mkdir small
    unshare -rm sh -c 'mount -t tmpfs -o size=64k none small
        firn run -q -o small/run -- sh -c "./app 1.5; cat /dev/zero >small/filler"; firn report --json small/run >report.json'
    figure "seconds kept, on a full disk" 'hot("work").seconds.value' 1.2 0.4
}

@test "a slowdown of 20%" {
    need_perf
    build app three_parts.c
    firn run -q -o base --frequency 4000 -- ./app 2 1
    build app three_parts.c -O1
    firn run -q -o new --frequency 4000 -- ./app 2 1.2
    firn compare base new --json >report.json
    check '[.hotspots[] | select(.time_changed and .file) | .name] == ["middle"]'
    figure change '.hotspots[0].seconds.change' 0.2 0.05
}

@test "ten pairs of equal runs" {
    build app three_parts.c
    for i in {0..10}; do firn run -q -o "run$i" -- ./app 0.6 1; done
    for i in {1..10}; do firn compare "run$((i - 1))" "run$i" --json; done | jq -s . >report.json
    check 'length == 10 and all((.hotspots | length >= 3) and .warnings == [])'
    figure "shares called changed" '[.[].hotspots[] | select(.share_changed)] | length' 0 0
}
