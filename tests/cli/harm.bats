#!/usr/bin/env bats
# Programs that a signal handler, a stop from outside or a preloaded library could break.
# shellcheck disable=SC2016

load helpers
load harm

# each_unharmed PROGRAM MODE...
each_unharmed() {
    local mode
    build "$1" "$1.c" -lm -Wl,-z,now # lazy binding would need more stack than these have
    for mode in "${@:2}"; do
        unharmed "./$1" "$mode"
    done
}

reason_of() {
    ask ".degradations[] | select(.name == \"$1\").reason"
}

@test "no stack of the application is touched, however small or full" {
    each_unharmed confined small-coroutine full-thread-stack below-the-stack small-alternate-stack flag-before-stack stack-overflow
}

@test "a seccomp filter meets no call of firn's" {
    each_unharmed confined seccomp-filter seccomp-on-threads seccomp-before-exec
}

@test "locked memory, a small address space and trapping instructions leave no less room" {
    each_unharmed confined lock-memory small-address-space no-time-stamps floating-point-traps
    unharmed prlimit --as=$((64 << 20)) ./confined small-address-space
}

@test "no wait ends with EINTR, and no transfer is cut short" {
    each_unharmed interruptible time-outs open-mask pipe socket devices short-by-nature own-signal lost-reader
}

@test "execs, exits, stops and signals go as they would" {
    each_unharmed restless exec-from-thread leave-main cancel stop-and-continue reap queue-signals jump vfork trace-children inspected
}

@test "a library's constructor can wait for a thread" {
    build plugin.so eager_plugin.c -shared -fPIC -DPLUGIN
    build app eager_plugin.c
    unharmed ./app
}

@test "a set-user-ID program gets its privileges, also if its exec is sampled" {
    ((EUID == 0)) || skip "only root can make one"
    build restless restless.c
    install -m 4755 restless privileged
    as_user ./privileged have-privileges "two words" || skip "set-user-ID programs gain nothing here"
    as_user firn run -q --sampler timer --frequency 20000 -- ./restless privileged ./privileged
}

@test "sanitizers run to their end, and LeakSanitizer can attach" {
    CC=clang build thread misleading.c -fsanitize=thread
    build address misleading.c -fsanitize=address
    # ThreadSanitizer cannot place its shadow memory under the randomisation of newer kernels.
    setarch -R ./thread allocate || skip "ThreadSanitizer does not run here"
    unharmed setarch -R ./thread allocate
    ./address allocate || skip "LeakSanitizer does not run here"
    firn run -q --sampler timer -- ./address allocate
    firn run -q --count-flops -- ./address allocate
}

@test "where counting is not safe it stays out and says why, and sampling goes on" {
    [[ $(uname -m) == x86_64 ]] || skip "the counted copy is made on x86-64 only"
    has_perf || need_ptrace
    build confined confined.c -lm -Wl,-z,now
    CC=clang build thread misleading.c -fsanitize=thread
    local mode words
    while read -r mode words <&4; do
        profile auto --count-flops -- ./confined "$mode"
        contains "$(reason_of flops-uncounted)" "$words"
        check '.sampling.samples > 5'
    done 4<<<"seccomp-filter seccomp filter
        seccomp-before-exec seccomp filter
        lock-memory locks its memory
        small-alternate-stack alternate stack"
    profile auto --count-flops -- setarch -R ./thread allocate
    contains "$(reason_of flops-uncounted)" sanitizer
    # These are safe, and counted.
    for mode in small-coroutine full-thread-stack stack-overflow; do
        profile auto --count-flops -- ./confined $mode
        firn export run --format csv -o $mode
        check undegraded
        [[ -s $mode/episodes.csv ]]
    done
}

@test "without ptrace the timer falls back to its library, and calls its shares estimates" {
    build refuse_perf refuse_perf.c
    build app burn.c
    build confined confined.c -lm
    ./refuse_perf --kill --and-ptrace firn run -o run -- ./app 2>summary
    analyse run
    check '.sampling | .method == "timer" and .late_samples == .samples'
    check 'hot("work") | .callers[0].name == "main" and .share.quality == "estimated" and (.share.reason | contains("tick"))'
    grep -q "kernel's tick" <(summary_text)
    ./refuse_perf --and-ptrace firn run -o locked -- ./confined lock-memory
    analyse locked
    contains "$(reason_of sampling-incomplete)" "locks its memory"
}

@test "under a limit on processes, firn sheds its helpers and the job runs" {
    ((EUID == 0)) || skip "it takes a user who runs nothing else"
    CC=mpicc.openmpi build app mpi_fates.c
    build burn burn.c
    local limited=(setpriv --reuid=$((200000 + $$ % 100000)) --regid=65534 --clear-groups prlimit) job=(mpirun.openmpi -n 8)
    "${limited[@]}" --nproc=40 "${job[@]}" ./app
    "${limited[@]}" --nproc=40 firn run -o around -- "${job[@]}" ./app
    "${limited[@]}" --nproc=40 "${job[@]}" firn run -o inside -- ./app
    for run in around inside; do
        analyse $run
        check 'degraded("process-limit") and .run.exit_code == 0'
    done
    "${limited[@]}" --nproc=20 firn run -o lean -- sh -c 'for _ in $(seq 15); do sleep 0.5 & done; ./burn; wait'
    analyse lean
    check 'degraded("process-limit") and hot("work")'
    exits 7 "${limited[@]}" --nproc=1 firn run -- ./burn 0.01 7 2>message
    tr -s ' \n' ' ' <message | grep -q 'process-limit.*runs without firn.*Remedy: raise'
    exits 121 "${limited[@]}" --nproc=8 firn run --strict -- true
}
