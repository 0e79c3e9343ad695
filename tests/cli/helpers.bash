# shellcheck shell=bash
# What the command-line tests share. Each test has a directory, a home and a copy of firn of its
# own, all within an ordinary user's reach.

bats_require_minimum_version 1.5.0
ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
PROGRAMS=$ROOT/tests/programs
HOLDERS=()
# For stand_in_pmu.c: with these rejected, no machine counts FLOPs in hardware.
export NO_FLOP_EVENTS="0x01c7=reject 0x03c7=reject 0x01c8=reject 0x0f03=reject"
# For a suite's SETTING. On busy CPUs the timer takes fewer samples by itself, too few to rank a short function.
export DENSE_SAMPLING='sampling.frequency = 1000'

setup() {
    WORK=$(mktemp -d)
    chmod 777 "$WORK"
    cd "$WORK" || return
    mkdir bin
    # An input that never ends. MPICH's launcher dies of SIGPIPE if it passes an end on to ranks that are gone.
    mkfifo bin/input
    exec <>bin/input
    local build=${FIRN_BUILD:-$ROOT/build}
    cp "$build"/{firn,firn-agent,firn-calibrate,firn-sensors,signal-witness,libfirn-*.so,mpi-adapter-*,adapter.[ch],transport.[ch]} "$ROOT"/build/page.{js,css} bin/
    export PATH=$WORK/bin:$PATH HOME=$WORK OMP_WAIT_POLICY=passive
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    unset XDG_CACHE_HOME
    export XDG_CONFIG_HOME=$WORK/settings
    mkdir settings
    printf '%s\n' 'calibrate = false' ${SETTING:+"$SETTING"} >settings/firn.toml
    [[ -e $BATS_FILE_TMPDIR/doctor.json ]] || firn doctor --json >"$BATS_FILE_TMPDIR/doctor.json"
}

teardown() {
    clean_up
}

clean_up() {
    ((${#HOLDERS[@]} == 0)) || kill -KILL "${HOLDERS[@]}"
    cd / && chmod -R u+w "$WORK" && rm -rf "$WORK"
}

# build OUTPUT SOURCE [FLAG...], with the compiler in CC
build() {
    "${CC:-gcc}" -O2 -g -pthread "$PROGRAMS/$2" -o "$1" "${@:3}"
}

# It takes firn's word, which a test in interface.bats holds against perf's.
has_perf() {
    grep -q '"sampler": "perf"' "$BATS_FILE_TMPDIR/doctor.json"
}

need_perf() {
    has_perf || skip "perf events are refused here"
}

stops_threads() {
    grep -q 'ptrace stopped a test process' "$BATS_FILE_TMPDIR/doctor.json"
}

need_ptrace() {
    stops_threads || skip "the timer cannot use ptrace here"
}

samplers() {
    if has_perf; then echo perf; else echo "# perf events are refused here: timer only" >&3; fi
    echo timer
}

as_user() {
    if ((EUID == 0)); then setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; else "$@"; fi
}

need_namespaces() {
    unshare -rm true 2>/dev/null || skip "mount namespaces are refused here"
}

# profile SAMPLER [OPTION...] -- COMMAND...: leaves the run in ./run and its JSON in report.json.
profile() {
    local status=0
    rm -rf run
    firn run -o run --sampler "$@" 2>summary || status=$?
    cat summary >&2
    analyse run || return
    return $status
}

analyse() {
    firn report --json "$@" >report.json
}

# The file `summary` as one line, so that a test need not know where it is wrapped.
summary_text() {
    tr -s ' \n' ' ' <summary
}

# The summary of `run` with all its tables and evidence, and unwrapped.
full_summary() {
    firn report --full run
}

# ask EXPRESSION [JQ OPTION...]: of report.json, in the words of report.jq. An empty file is an error.
ask() {
    jq -nr -L "$ROOT/tests/cli" "${@:2}" "include \"report\"; input | $1" report.json
}

# check EXPRESSION [JQ OPTION...]: the expression has results, and each holds.
check() {
    [[ $(ask "all(($1); .)" "${@:2}") == true ]] || {
        echo "does not hold: $1" >&2
        jq -c '.degradations[]?, (.hotspots[]? | [.name, .resolution, .share.value])' report.json >&2
        return 1
    }
}

# exits STATUS COMMAND...
exits() {
    local status=0
    "${@:2}" || status=$?
    is "status $status" "status $1"
}

# recorded FUNCTION RUN: so much of it has reached the journal that it is a hotspot.
recorded() {
    firn report --json "$2" 2>/dev/null | jq -en --arg name "$1" 'any(input.hotspots[]; .name == $name)' >/dev/null 2>&1
}

without_envelope() {
    jq 'del(.generated_at, .data_source, .query_stats)'
}

# unpack SET: of tests/recordings, into a directory of that name.
unpack() {
    tar -xf "$ROOT/tests/recordings/$1.tar.xz"
}

# machine ARGUMENT...: leaves its /sys and /proc in ./root.
machine() {
    rm -rf root
    "$ROOT/tests/machines/build-tree" root "$@"
}

first_cpu() {
    taskset -pc $$ | grep -o ': [0-9]*' | cut -c3-
}

line_of() {
    grep -n -- "$2" "$PROGRAMS/$1" | cut -d: -f1
}

# wait_for COMMAND...: for a minute at most, which only a failure takes.
wait_for() {
    local end=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < end)) || return
        sleep 0.05
    done
}
export -f wait_for recorded

commands() {
    firn --help | awk '/^Commands:/ { on = 1; next } !NF { on = 0 } on { print $1 }' | grep .
}

# same_as_bare SCRIPT: in the script, `under COMMAND...` gives the same output and status with
# each sampler as it does without firn.
same_as_bare() {
    local sampler
    # shellcheck disable=SC2016
    local prelude='under() { $UNDER "$@"; }; trap "echo status \$?" EXIT;'
    UNDER="" bash -c "$prelude $1" >bare.out 2>bare.err || true
    run ! grep -x 'status 12[4-7]' bare.out # it has not run, or not ended
    for sampler in $(samplers); do
        UNDER="firn run -q --sampler $sampler --" bash -c "$prelude $1" >firn.out 2>firn.err || true
        diff -a bare.out firn.out
        diff -a bare.err firn.err
    done
}

contains() {
    [[ $1 == *"$2"* ]] || {
        printf 'lacks "%s":\n%s\n' "$2" "$1" >&2
        return 1
    }
}

# No text at all would lack anything.
lacks() {
    [[ -n $1 && $1 != *"$2"* ]] || {
        printf 'is empty, or holds "%s":\n%s\n' "$2" "$1" >&2
        return 1
    }
}

is() {
    [[ $1 == "$2" ]] || {
        printf 'is not "%s":\n%s\n' "$2" "$1" >&2
        return 1
    }
}
