#!/usr/bin/env bats
# Python programs with a known split get it, on each version of CPython and beside py-spy; and PyTorch's faults are named.
# shellcheck disable=SC2016,SC2034 # `figure` reads CASE

load all

PYTHONS=${FIRN_PYTHONS:-$ROOT/build/pythons}
export OPENBLAS_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo

need_python() {
    [[ -x $1 ]] || skip "$1 is missing; scripts/pythons installs it"
    cp "$PROGRAMS"/{split,train}.py .
    build refuse_perf refuse_perf.c
}

# run_as_user SAMPLER COMMAND...: for the timer, perf events are refused.
run_as_user() {
    rm -rf run truth*
    if [[ $1 == timer ]]; then as_user ./refuse_perf firn run -q -o run -- "${@:2}"; else as_user firn run -q -o run -- "${@:2}"; fi
    analyse run
    check ".sampling.method == \"$1\" and undegraded"
}

# splits PYTHON MODE...
splits() {
    local sampler mode third shares='add as $sum | .[] / $sum' CASE
    need_python "$1"
    for sampler in $(samplers); do
        for mode in "${@:2}"; do
            CASE="$BATS_TEST_DESCRIPTION, $mode, $sampler"
            run_as_user "$sampler" "$1" split.py "$mode" 5
            case $mode in
            generators) third=generator-line ;;
            arrays | garbage) third=$mode-line ;;
            *) third=gamma-line ;;
            esac
            figure "shares of functions" "[charged_to(\"alpha\", \"beta\", \"gamma\")] | $shares" "$(<truth) | [.alpha, .beta, .gamma] | $shares" 0.03
            figure "shares of lines" "[python_line($(line_of split.py alpha-line), $(line_of split.py beta-line), $(line_of split.py "# $third")) |
                .seconds.value - .parts.gil] | $shares" "$(<truth) | [.alpha, .beta, .gamma] | $shares" 0.03
        done
    done
}

ALL=(plain threads generators coroutines processes arrays)

@test "3.9" { splits "$PYTHONS/3.9/bin/python" "${ALL[@]}" garbage; }
@test "3.10" { splits "$PYTHONS/3.10/bin/python" "${ALL[@]}" garbage; }
@test "3.11" { splits "$PYTHONS/3.11/bin/python" "${ALL[@]}"; }
@test "3.12" { splits "$PYTHONS/3.12/bin/python" "${ALL[@]}" garbage; }
@test "3.13" { splits "$PYTHONS/3.13/bin/python" "${ALL[@]}" garbage; }
@test "3.14" { splits "$PYTHONS/3.14/bin/python" "${ALL[@]}" garbage spawned; }
@test "3.13, free-threaded" { splits "$PYTHONS/3.13t/bin/python" threads arrays; }
@test "3.14, free-threaded" { splits "$PYTHONS/3.14t/bin/python" threads arrays; }
@test "the system's, stripped" { splits /usr/bin/python3 "${ALL[@]}" garbage; }

@test "shared and stripped" {
    local version prefix
    for version in 3.9 3.10 3.11 3.12 3.13 3.14; do
        prefix=$PYTHONS/$version
        need_python "$prefix/bin/python"
        strip -o "libpython$version.so.1.0" "$prefix/lib/libpython$version.so.1.0"
        echo 'int Py_BytesMain(int, char **); int main(int n, char **words) { return Py_BytesMain(n, words); }' |
            gcc -s -x c - -x none "./libpython$version.so.1.0" -Wl,-rpath,"$WORK:$prefix/lib" -o shared
        PYTHONHOME=$prefix BATS_TEST_DESCRIPTION="$version, shared" splits ./shared arrays
    done
}

@test "beside py-spy" {
    local spy=$PYTHONS/torch/bin/py-spy version mode shares='add as $sum | .[] / $sum' CASE
    need_python "$spy"
    for version in 3.9 3.11 3.13; do
        for mode in plain generators arrays; do
            CASE="py-spy, $version, $mode"
            # py-spy's moments are random, so it needs more of them. It can hang, or fail after the program's end.
            timeout -s KILL 60 "$spy" record -r 400 -f raw -o spied -- "$PYTHONS/$version/bin/python" split.py $mode 6 >/dev/null || [[ -s spied ]]
            profile "$(samplers | head -1)" -q -- "$PYTHONS/$version/bin/python" split.py $mode 6
            figure "shares of functions" "[charged_to(\"alpha\", \"beta\", \"gamma\")] | $shares" \
                "[$(for name in alpha beta gamma; do awk "/;$name / { sum += \$NF } END { print sum }" spied; done | paste -sd,)] | $shares" 0.03
            rm spied
        done
    done
}

@test "an older CPython is a degradation" {
    need_python "$PYTHONS/3.8/bin/python"
    profile timer -- "$PYTHONS/3.8/bin/python" split.py plain 1
    check 'degraded("python-unknown") and .python == null'
}

@test "PyTorch" {
    local bin=$PYTHONS/torch/bin sampler fault CASE
    need_python "$bin/python"
    for sampler in $(samplers); do
        for fault in "--tok 600000" "--io 0.01" "--io 0.01 --workers 0"; do
            CASE="train.py $fault, $sampler"
            # shellcheck disable=SC2086
            run_as_user "$sampler" "$bin/python" train.py $fault
            figure "line of the first finding" '.findings[0] | select(.cause == "input-stall").line' \
                "$(line_of train.py "$([[ $fault == --tok* ]] && echo slow-line || echo reading-line)")" 0
            figure "seconds of the stall" .python.input.stall_seconds.value "$(jq .stall truth-0)" 10%
        done
        for fault in "--straggle 600000" "--nap 0.04"; do
            CASE="train.py $fault, $sampler"
            # shellcheck disable=SC2086
            run_as_user "$sampler" "$bin/torchrun" --nproc-per-node 2 --master-addr 127.0.0.1 train.py $fault
            figure "line of the first finding" '.findings[0] | select(.text | contains("rank 1 is late")).line' \
                "$(line_of train.py "$([[ $fault == --nap* ]] && echo napping-line || echo straggler-line)")" 0
        done
    done
}
