#!/usr/bin/env bats
# Leaving the application alone: each case is compared with the bare command.
# shellcheck disable=SC2016

load helpers
export SETTING=$DENSE_SAMPLING

@test "a failing application keeps its exit code and gets a full report" {
    build app burn.c
    same_as_bare 'under ./app 0.3 42'
    analyse
    check '.run | .exit_code == 42 and .signal == null and .complete'
    check 'hottest.name == "work"'
    ls .firn/*/report.html
}

@test "a command that cannot run gives 127 or 126, one line, and no run" {
    touch plain
    printf '#!/no/such/shell\n' >orphan
    chmod +x orphan
    for command in ./missing no-such-command ./plain ./bin ./orphan; do
        local bare=0
        env "$command" 2>/dev/null || bare=$?
        local status=0
        firn run -- "$command" 2>message || status=$?
        ((status == bare && status >= 126))
        (($(grep -vc perf-unavailable message) == 1))
        grep -qF "'$command'" message
    done
    [[ -z $(ls .firn) ]]
}

@test "a script without a #! line runs, as it does from a shell" {
    echo 'echo ran' >script
    chmod +x script
    same_as_bare 'under ./script'
    grep -qx ran bare.out
}

@test "firn saves the run and dies by the application's signal, without a core" {
    build habits habits.c
    for sampler in $(samplers); do
        for signal in 6 11 15; do
            rm -rf run
            (
                ulimit -c "$(ulimit -Hc)"
                ./habits tell-ending firn run -q -o run --sampler "$sampler" -- \
                    sh -c "ulimit -c 0; exec ./habits crash $signal" >ending
            )
            [[ $(<ending) == "signal $signal, core 0" ]]
            analyse run
            check ".run.signal == $signal and .run.complete and hot(\"work\").samples >= 30"
        done
    done
}

@test "input, binary output and terminals are handed over directly" {
    head -c 300000 /dev/urandom >bytes
    same_as_bare 'cat bytes | under cat | cksum; { under true; cksum; } <bytes'
    same_as_bare 'script -qec "$UNDER sh -c \"test -t 0 && test -t 1 && test -t 2 && echo terminal\"" /dev/null </dev/null'
    grep -q terminal bare.out
}

@test "a pipe that the application closes is closed" {
    mkfifo gate
    same_as_bare '$UNDER sh -c "exec >&-; timeout 5 cat gate >&2" | { cat; echo opened | timeout 5 tee gate >/dev/null; }'
    grep -q opened bare.err
}

@test "the application sees the very descriptors that firn was given" {
    same_as_bare 'under ls /proc/self/fd 9>log 200<&0'
    same_as_bare 'under bash -c "for n in {0..20}; do [ -e /proc/\$\$/fd/\$n ] && open+=\ \$n; done; echo \$open >&9" 9>&1 <&- >&- 2>&-'
    grep -qw 9 bare.out
    analyse
    check '.run.complete'
}

@test "dispositions, mask, limits, umask and affinity are inherited" {
    build habits habits.c
    same_as_bare 'nohup ./habits block-signals $UNDER ./habits show-signals </dev/null'
    grep -qx '17 0 1 0' bare.out
    same_as_bare 'umask 027; ulimit -Sn 300; cpu=$(taskset -pc $$ | grep -o "[0-9]*$")
        taskset -c $cpu $UNDER sh -c "umask; cat /proc/self/limits; grep -E \"^(Cpus_allowed|SigIgn|NoNewPrivs)\" /proc/self/status"'
}

@test "only the documented variables are added, and LD_PRELOAD keeps working" {
    echo 'int getuid(void) { return 4242; }' | gcc -shared -fPIC -x c - -o theirs.so
    build refuse_perf refuse_perf.c
    export LC_NUMERIC=de_DE.UTF-8
    env -u _ | sort >bare
    if has_perf; then
        firn run -q --sampler perf -- env -u _ -u FIRN_RUN -u FIRN_PHASES -u NVTX_INJECTION64_PATH | sort | diff bare -
    fi
    added() { "$@" firn run -q --sampler timer -- env -u _ | sort | comm -3 bare - | cut -d= -f1 | xargs; }
    ! stops_threads || is "$(added env)" "FIRN_MAILBOX FIRN_PHASES FIRN_RUN NVTX_INJECTION64_PATH"
    is "$(added ./refuse_perf --and-ptrace)" "FIRN_MAILBOX FIRN_PHASES FIRN_RUN LD_PRELOAD NVTX_INJECTION64_PATH"
    unset LC_NUMERIC
    same_as_bare 'LD_PRELOAD=$PWD/theirs.so under id -ru'
    grep -qx 4242 bare.out
}

@test "a program built with AddressSanitizer runs under the timer" {
    build app burn.c -fsanitize=address
    profile timer -- ./app
    check 'hot("work").callers[0].name == "main"'
}

@test "arguments arrive byte for byte" {
    same_as_bare 'under printf "[%s]\n" "two words" "" -- --strict "\"'\''" "\$HOME;*" "$(printf "\377\n\t.")"'
    analyse
    check '.run.command[2:6] == ["two words", "", "--", "--strict"]'
}

@test "no sleep is interrupted and no signal is stolen or added" {
    build habits habits.c
    for habit in sleep sigprof alternate-stack sigurg; do
        same_as_bare "under ./habits $habit"
        grep -qx 'status 0' bare.out
    done
    build refuse_perf refuse_perf.c
    for habit in sleep sigprof alternate-stack sigurg; do
        ./refuse_perf --and-ptrace firn run -q -- ./habits $habit
    done
    analyse
    check '.sampling.method == "timer" and hot("work") and hot("work_afterwards") and hot("work_while_blocked")'
}

@test "a signal to the application's parent reaches the process that started it" {
    build habits habits.c
    same_as_bare 'trap "echo told" USR1; $UNDER ./habits tell-parent; echo $?'
    grep -qx told bare.out
}

@test "a huge heap forks, and no timer follows a child through exec" {
    build habits habits.c
    build app burn.c
    same_as_bare 'timeout 60 $UNDER ./habits fork-huge ./app 0.1'
    grep -qx 'status 0' bare.out
}

@test "exceptions, dlopen and a private allocator do not deadlock" {
    CC=g++ build app locks.cpp
    build plugin.so burn.c -shared -fPIC
    same_as_bare 'timeout 60 $UNDER ./app'
    grep -qx 'done' bare.out
    analyse
    check '.sampling.samples > 50'
}

@test "a coroutine's stack is not read past its end" {
    build habits habits.c
    same_as_bare 'under ./habits coroutine'
    grep -qx 'status 0' bare.out
    analyse
    check 'hottest.name == "work"'
}

@test "closing every descriptor and changing directory ends nothing" {
    build habits habits.c
    same_as_bare 'under ./habits close-all && wc -c mine'
    grep -qx '0 mine' bare.out
    for sampler in $(samplers); do
        profile "$sampler" -- ./habits close-all
        check 'hot("work").resolution == "line"'
    done
}

@test "a daemon is left alive, and the report says that it is no longer measured" {
    build app burn.c
    for sampler in $(samplers); do
        rm -f finished release
        profile "$sampler" -- sh -c 'setsid sh -c "until [ -e release ]; do ./app 0.05; done; ./app 0.05 && touch finished" \
            >daemon.out 2>&1 3>&- & sleep 0.2'
        check 'degraded("children-outlived")'
        touch release
        wait_for test -e finished
        [[ ! -s daemon.out ]]
    done
}

@test "a child in a PID namespace of its own is not mistaken for another process" {
    unshare -pf true 2>/dev/null || skip "PID namespaces are refused here"
    build app burn.c
    for sampler in $(samplers); do
        profile "$sampler" --strict -- unshare -pf ./app
        check 'hottest.name == "work"'
    done
}

@test "a child in a user namespace is sampled; without ptrace, the run says that it is not" {
    unshare -r true 2>/dev/null || skip "user namespaces are refused here"
    build app burn.c
    build refuse_perf refuse_perf.c
    if stops_threads; then
        profile timer --strict -- unshare -r ./app
        check 'hottest.name == "work"'
    fi
    ./refuse_perf --and-ptrace firn run -o refused -- unshare -r ./app
    analyse refused
    check 'degraded("sampling-unavailable") and .run.cpu_seconds.value > 0.25'
}

@test "with a part of firn missing, the application still runs once" {
    rm bin/firn-agent
    exits 3 profile auto -- sh -c 'echo ran >>count; exit 3'
    [[ $(<count) == ran ]]
    check '.sampling.method == "none" and degraded("sampling-unavailable") and .run.exit_code == 3'
}

@test "when the agent is killed, the application goes on and the rest is kept" {
    build app burn.c
    for sampler in $(samplers); do
        profile "$sampler" -- bash -c './app; wait_for recorded work run; pkill -KILL -P $PPID firn-agent; ./app 0.3; echo ran' >out
        [[ $(<out) == ran ]]
        check 'degraded("collector-died") and (.run.complete | not) and hot("work")'
    done
}

@test "a filter that kills whoever asks for perf events costs only the first agent" {
    build app burn.c
    build refuse_perf refuse_perf.c
    ./refuse_perf --kill firn run -o run -- ./app
    analyse run
    check '.sampling.method == "timer" and hottest.name == "work"'
}
