#!/usr/bin/env bats
# Python's functions, lines and waits, on the system's interpreter. tests/accuracy/python.bats has the other versions.
# shellcheck disable=SC2016

load helpers
export SETTING=$DENSE_SAMPLING OPENBLAS_NUM_THREADS=1
PYTHON=/usr/bin/python3

# profile_python SAMPLER PROGRAM ARGUMENT...: as an ordinary user.
profile_python() {
    need_ptrace
    cp "$PROGRAMS/$2" .
    rm -rf run
    as_user firn run -o run --sampler "$1" -- $PYTHON "${@:2}" 2>summary
    cat summary >&2
    analyse run
}

@test "functions and lines are named, and a library counts for the line that calls it" {
    for sampler in $(samplers); do
        profile_python "$sampler" split.py arrays 1.5
        check 'undegraded and hot("alpha", "beta").language == "python"'
        check "hot(\"alpha\").lines[0].line == $(line_of split.py alpha-line)"
        check 'any(hot("alpha").source[].lines[]; .text | contains("alpha-line"))'
        check 'descends("alpha"; "arrays") and all(.hotspots[]; .name != "_PyEval_EvalFrameDefault")'
        check "python_line($(line_of split.py arrays-line)) | .function == \"gamma\" and .parts.native > .seconds.value / 2"
        check 'finding("interpreter").function == "alpha"'
        contains "$(summary_text)" "Python: interpreter"
    done
}

@test "exports and comparisons name Python's functions, and the run outlives the script" {
    profile_python auto split.py plain 0.5
    mv run base
    profile_python auto split.py plain 1.5
    rm split.py
    contains "$(firn export run --format folded)" ";plain;spend;alpha "
    firn export run --format pprof -o profile.pb.gz
    local pprof=("$ROOT"/build/servers/usr/lib/go-*/pkg/tool/*/pprof)
    contains "$("${pprof[0]}" -top profile.pb.gz)" "  alpha"
    firn compare base run --json >report.json
    check 'any(.hotspots[]; .name == "alpha" and .time_changed)'
    analyse run
    check "python_line($(line_of split.py alpha-line)).text | contains(\"alpha-line\")"
}

@test "generators, coroutines and collections have their lines" {
    profile_python auto split.py generators 1
    check "python_line($(line_of split.py '# generator-line')).function == \"gamma\" and descends(\"gamma\"; \"relay\")"
    profile_python timer split.py coroutines 1
    check 'descends("alpha"; "task")'
    profile_python auto split.py garbage 1.5
    check "python_line($(line_of split.py garbage-line)) | .parts.gc > .seconds.value / 2"
}

@test "a thread that runs while a finaliser waits is not collecting garbage" {
    profile_python auto waits.py finaliser
    check 'python_part("gc").share.value | at_most(0.2)'
}

@test "of a script's top level, the run keeps only the lines that were sampled" {
    need_ptrace
    printf '%s\n' 'import time' 'KEY = "hush-hush"' 'while time.thread_time() < 0.5: sum(range(100000))' >app.py
    profile auto -- $PYTHON app.py
    check '.python.lines[0].text | startswith("while")'
    lacks "$(cat report.json run/report.html)" hush-hush
}

@test "code that a package has compiled counts for its caller, and that of -c for itself" {
    cat >app.py <<END
import dataclasses, time
Row = dataclasses.make_dataclass("Row", [f"f{i}" for i in range(200)])
a, b = Row(*range(200)), Row(*range(200))
while time.thread_time() < 0.7: [a == b for _ in range(1000)]
END
    need_ptrace
    profile auto -- $PYTHON app.py
    check '.python.lines[0] | .line == 4 and (.file | endswith("app.py"))'
    profile auto -- $PYTHON -c $'import time\nwhile time.thread_time() < 0.5: sum(range(100000))'
    check '.python.lines[0] | .line == 2 and .file == "<string>"'
}

@test "workers are told apart, and do not work for the line that forked them" {
    profile_python auto split.py processes 1.5
    check '[.python.processes[].role] == ["main", "worker", "worker"]'
    check 'descends("alpha"; "[worker process]") and (descends("alpha"; "processes") | not)'
}

@test "sleeps, locks and the GIL are waits on their lines" {
    for sampler in $(samplers); do
        profile_python "$sampler" waits.py nap
        check "first(.waits[] | select(.kind == \"sleep\")) | .function == \"nap\" and .line == $(line_of waits.py napping-line)"
        profile_python "$sampler" waits.py lock
        check "any(.waits[]; .kind == \"lock\" and .what != \"GIL\" and .line == $(line_of waits.py locking-line))"
        profile_python "$sampler" waits.py gil
        check 'python_part("gil").seconds.value > 0.2 and any(.waits[]; .what == "GIL" and (.file | endswith("waits.py")))'
    done
}

@test "a child with a timeout and an event loop are waited for as such" {
    profile_python auto waits.py child
    check 'first(.waits[] | select(.function == "child")).kind == "child"'
    profile_python auto waits.py coroutine
    check 'first(.waits[] | select(.function == "coroutine")).what == "event loop"'
}

@test "methods of one name are compared by their class" {
    need_ptrace
    printf '%s\n' 'import sys, time' 'for name in sys.argv[1:]:' '    class A:' '        def run(end):' '            while time.thread_time() < end: sum(range(50000))' \
        '    class B:' '        def run(end):' '            while time.thread_time() < end: sum(range(50000))' '    globals()[name].run(time.thread_time() + 0.4)' >app.py
    firn run -q -o base -- $PYTHON app.py A B
    firn run -q -o new -- $PYTHON app.py A B B B
    firn compare base new --json >report.json
    check '.hotspots[0].name == "B.run" and any(.hotspots[]; .name == "A.run")'
}

@test "a library's own threads work for the line that has called it" {
    need_ptrace
    echo '#include "burn.h"
        void work(void) {
        #pragma omp parallel num_threads(3)
            BURN(0.5);
        }' | gcc -O2 -g0 -fopenmp -shared -fPIC -I"$PROGRAMS" -x c - -o libpool.so
    mkdir site-packages
    mv libpool.so site-packages
    profile auto -- $PYTHON -c $'import ctypes\nctypes.CDLL("site-packages/libpool.so").work()'
    check '.python.lines[0] | .line == 2 and .parts.native > 0.8'
}

@test "imports are a phase" {
    profile_python auto waits.py imports
    check 'python_part("imports").seconds.value > 0.3 and .phases[0].name == "imports"'
    check '[.files[].path | select(test("[.](pyc?|so)$"))] == []'
    check "python_line($(line_of waits.py spinning-line)).parts | .imports > 0.2 and .interpreter > 0.2"
    analyse run --phase imports
    check '[.call_tree[] | select(.name == "after_imports").seconds] | add // 0 | at_most(0.1)'
}

@test "a program that embeds Python has both in one stack" {
    need_ptrace
    local library
    library=$($PYTHON -c 'import sysconfig; print(sysconfig.get_config_var("INSTSONAME"))')
    build embedder embedder.c -rdynamic -ldl
    for sampler in $(samplers); do
        profile "$sampler" -- ./embedder "$library" $'import ctypes\ndef between(): ctypes.CDLL(None).called_back()\nbetween()'
        check 'descends("called_back"; "between") and descends("between"; "main")'
    done
}

@test "with Python linked in, a program's own functions are not the interpreter" {
    need_ptrace
    local archive
    archive=$($PYTHON -c 'import sysconfig; print("{LIBPL}/{LIBRARY}".format(**sysconfig.get_config_vars()))')
    [[ -e $archive ]] || skip "there is no static libpython"
    build embedder embedder.c -no-pie -rdynamic -Wl,-u,Py_Initialize,-u,PyRun_SimpleString "$archive" -lm -lz -lexpat -ldl
    for sampler in $(samplers); do
        profile "$sampler" -- ./embedder "" $'import ctypes\ndef between(): ctypes.CDLL(None).called_back()\nbetween()'
        check 'hottest.name == "called_back" and descends("called_back"; "between") and undegraded'
    done
}

@test "a running program is attached to" {
    need_ptrace
    ! grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope || skip "Yama forbids attaching"
    $PYTHON "$PROGRAMS/waits.py" running 3>&- &
    HOLDERS+=($!)
    wait_for test -e ready
    firn attach -o run $! 2>summary 3>&- &
    wait_for recorded '<genexpr>' run
    kill -INT $!
    wait $!
    analyse run
    check 'descends("<genexpr>"; "running")'
}

@test "where Python's frames cannot be read, the report says so" {
    need_perf
    printf '[sampling]\nwaits = false\n' >firn.toml
    profile perf -- $PYTHON "$PROGRAMS/split.py" plain 0.5
    check 'degraded("python-unread") and .python == null'
    rm firn.toml
    need_ptrace
    echo "const unsigned long Py_Version = 0x036300f0; void PyEval_EvalFrameEx(void) {}" >future.c
    build python3.99 burn.c future.c -rdynamic
    build app burn.c
    profile auto -- sh -c './python3.99 0.02; ./app 1'
    check undegraded
    profile auto -- ./python3.99 0.5
    check 'degraded("python-unknown") and .python == null and (.degradations[-1].reason | contains("3.99"))'
}

@test "a program's output and status are its own" {
    same_as_bare "under $PYTHON -c 'import os, signal, sys, time
signal.signal(signal.SIGALRM, lambda *_: print(\"rang\"))
signal.setitimer(signal.ITIMER_REAL, 0.05)
signal.pause()
print(sum(range(10 ** 7)), len(os.listdir(\"/proc/self/task\")), sys.getprofile(), sys.gettrace())
sys.exit(3)'"
}
