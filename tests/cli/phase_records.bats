#!/usr/bin/env bats
# What the agent records of phases and of a window, as the run's tables have it.
# shellcheck disable=SC2016

load helpers
export SETTING=$DENSE_SAMPLING

MPIS=(openmpi mpich)

# Keeps the report's degradations, and puts the tables in its place for `check`. Without a range,
# the export would hold only the window that was sampled.
read_tables() {
    rm -rf tables
    firn export --format csv --from 0 --to 9000000 -o tables run
    firn report --json run | jq '{degradations}' >degradations.json
    "$ROOT/tests/tools/phase_tables.py" tables | jq -s add degradations.json - >report.json
}

# record WAY [OPTION...] -- COMMAND...: a way is a sampler, or `library` for the timer without ptrace.
record() {
    local under=() sampler=$1
    if [[ $1 == library ]]; then
        [[ -e refuse_perf ]] || build refuse_perf refuse_perf.c
        under=(./refuse_perf --and-ptrace) sampler=timer
    fi
    echo "with $1" >&2
    rm -rf run
    "${under[@]}" firn run -q -o run --sampler "$sampler" "${@:2}"
    read_tables
}

ways() {
    samplers
    echo library
}

# lies_in FUNCTION PHASE: it has samples, and each of them and of its stacks is in just that phase.
lies_in() {
    is "$(ask '[.samples[] | select(.function == $name).phase] | unique | tojson' --arg name "$1")" \
        "$(jq -cn --arg phase "$2" '[$phase]')"
    check '[.stacks[] | select(.function == $name).phase] - [$phase] == []' --arg name "$1" --arg phase "$2"
}

# Each chain that has spans, with how often it began.
counts() {
    ask '.spans | group_by(.phase) | map("\(.[0].phase)=\(map(.count) | add)") | join(" ")'
}

# Each phase with its calls of a function, and their bytes.
calls_of() {
    ask '[.mpi_calls[] | select(.function == $name)] | group_by(.phase) |
        map("\(.[0].phase)=\(map(.count) | add),\(map(.bytes) | add)") | join(" ")' --arg name "$1"
}

check_forms() {
    record auto -- ./phases forms
    lies_in first 'ä€😀/narrow'
    lies_in second wide
    is "$(counts)" "early=1 early/wide=1 last=1 too=1 wide=0 ä€😀=1 ä€😀/narrow=0 ä€😀/registered=1 ä€😀/registered/narrow=1"
}

@test "each sample lies in exactly the NVTX ranges that were open, with every sampler" {
    build phases phases.c
    for way in $(ways); do
        record "$way" --no-sensors -- ./phases nested
        check undegraded
        lies_in first ""
        lies_in second solve
        lies_in third solve/step
        lies_in fourth solve
        lies_in fifth solve/helper
        is "$(counts)" "solve=1 solve/helper=1 solve/step=100"
        check '[.spans[] | select(.phase == "solve/step")] | length == 100 and (map(.inside) | add) >= 0.2'
        check '.spans[] | .kind == "phase" and (.tid == .pid) == (.name != "helper")'
    done
}

@test "register pairs, work samples and episodes carry their phase" {
    need_perf
    [[ $(uname -m) == x86_64 ]] || skip "pairs and the counted copy are made on x86-64 only"
    build pmu.so stand_in_pmu.c -shared -fPIC
    build phases phases.c
    build kernels kernels.c -lm
    export LD_PRELOAD=$PWD/pmu.so
    STAND_IN_EVENTS=$NO_FLOP_EVENTS record perf -- sh -c 'firn annotate paired; ./kernels triad 0.5'
    check '[.pairs[].phase] | unique == ["paired"]'
    record timer --count-flops -- ./phases nested
    check '[.episodes[].phase] | unique | index("solve/step") and index("solve/helper")'
    machine GenuineIntel:6:0x6a 2 1 2
    export STAND_IN_EVENTS=0x01c7=clock FIRN_SYSROOT=$PWD/root
    record perf -- ./phases nested
    check '[.work_samples[] | select(.function == "fifth").phase] | unique == ["solve/helper"]'
    record perf --delay 0.3 --duration 0.4 -- ./phases nested
    check '.work_events[] | select(.count > 0) | .task < 0.7 and (.running / .task | between(0.9; 1.1))'
    unset LD_PRELOAD
}

@test "every form of NVTX's calls marks a phase and returns its level" {
    build phases phases.c
    check_forms
}

@test "so they do through NVIDIA's own headers" {
    local include=${NVTX_INCLUDE:-/usr/local/cuda/include}
    echo '#include <nvtx3/nvToolsExt.h>' | gcc -I"$include" -E -x c - -o /dev/null 2>/dev/null ||
        skip "NVTX's headers are not installed; NVTX_INCLUDE names their directory"
    build phases phases.c -DREAL_NVTX -I"$include"
    check_forms
}

@test "another NVTX tool keeps its place, and a setting keeps firn's away" {
    NVTX_INJECTION64_PATH=/their/tool.so run firn run -q -- printenv NVTX_INJECTION64_PATH
    is "$output" /their/tool.so
    echo 'phases.nvtx = false' >>settings/firn.toml
    exits 1 firn run -q -- printenv NVTX_INJECTION64_PATH
}

@test "a static program that calls NVTX is left alone" {
    build phases phases.c -static 2>warnings
    record auto -- ./phases threads
    check 'degraded("phases-incomplete") and .spans == null'
}

@test "annotations nest, repeat and hold samples, for an ordinary user without sensors" {
    build phases phases.c
    for sampler in $(samplers); do
        rm -rf run
        run as_user firn run -q -o run --sampler "$sampler" --no-sensors -- sh -c '
            firn annotate --pop; firn annotate setup; firn annotate setup; firn annotate --pop
            firn annotate --push a; firn annotate --push setup; firn annotate --pop; firn annotate --push b
            firn annotate --pop; ./phases forms; firn annotate solve; firn annotate --push c
            firn annotate --end; firn annotate open'
        is "$status $output" "0 "
        read_tables
        lies_in second setup/a/wide
        contains "$(counts)" "open=1 setup=2 setup/a=1 setup/a/b=1 setup/a/early=1 "
        contains "$(counts)" " solve=1 solve/c=1"
        check '.spans[] | select(.kind == "annotation") | .pid == 0 and .tid == 0'
        check '[.spans[] | select(.kind == "annotation").name] | unique == ["a", "b", "c", "open", "setup", "solve"]'
    done
    exits 2 firn annotate --push a b
    exits 2 firn annotate --pop --end
}

@test "the sensors follow the innermost annotation, and add no second span" {
    record auto -- sh -c 'firn annotate a; sleep 0.3; firn annotate --push b; sleep 0.3; firn annotate --pop; sleep 0.6'
    is "$(counts)" "a=1 a/b=1"
    check '. as $run | [.sensors[] | select(.metric == "firn_annotation_info").id] as [$a, $b] |
        def last_on($id): [$run.sensor_points[] | select(.sensor == $id and .value == "1.0").unix] | max;
        last_on($a) > last_on($b)'
}

@test "MPI_Pcontrol marks phases, and MPI's totals are exact by phase and placed in time" {
    for mpi in "${MPIS[@]}"; do
        CC=mpicc.$mpi build app mpi_phases.c
        record auto -- "mpirun.$mpi" -n 2 ./app
        check undegraded
        lies_in setup pcontrol-0
        lies_in solve pcontrol-1
        is "$(counts)" "pcontrol-0=2 pcontrol-1=4 pcontrol-1/halo=2"
        is "$(calls_of MPI_Sendrecv)" "=2,160 pcontrol-0=4,320 pcontrol-1=6,480 pcontrol-1/halo=8,640"
        is "$(calls_of MPI_Finalize)" "=2,0"
        is "$(calls_of MPI_Pcontrol)" ""
        check '.mpi_calls as $calls | .mpi_peers[] | .messages == $calls[.call].count'
        # Each interval overlaps its phase, and the calls of one that lasts 1.6 s fall into several.
        check '. as $run | .mpi_calls[] | select(.phase == "pcontrol-1/halo") | . as $call |
            [$run.spans[] | select(.name == "halo" and .rank == $call.rank)] as $spans |
            [$run.mpi_intervals[] | select(.call == $call.id)] | length > 1 and (map(.count) | add) == 4 and
            all(.end >= ($spans | map(.start) | min) and .start <= ($spans | map(.end) | max))'
    done
}

@test "so it does through each Fortran binding, and without a launcher" {
    for mpi in "${MPIS[@]}"; do
        for binding in HEADER MODULE F08; do
            CC=mpifort.$mpi build app mpi_phases.F90 -D$binding -fallow-argument-mismatch -w
            record auto -- "mpirun.$mpi" -n 1 ./app
            is "$(counts)" "pcontrol--4=1 pcontrol-3=1"
            is "$(calls_of MPI_Barrier)" "pcontrol--4=2,0 pcontrol-3=1,0"
        done
        record auto -- ./app
        is "$(counts)" "pcontrol--4=1 pcontrol-3=1"
    done
}

@test "MPI_Pcontrol reaches the library behind firn's, with its arguments" {
    echo '#include <stdio.h>
        int MPI_Pcontrol(int level, const char *text) { return level == 1 && puts(text) ? 7 : 0; }' |
        gcc -shared -fPIC -x c - -o libmpi.so
    echo 'int MPI_Pcontrol(int, ...); int main(void) { return MPI_Pcontrol(1, "passed on") - 7; }' |
        gcc -x c - -o app -L. -lmpi -Wl,-rpath,"$PWD"
    record auto -- ./app >out
    is "$(<out)" "passed on"
    is "$(counts)" "pcontrol-1=1"
}

@test "a rank that is sampled thinly has its spans and its calls by phase" {
    echo 'sampling.rank_threshold = 1' >>settings/firn.toml
    CC=mpicc.mpich build app mpi_phases.c
    record auto -- mpirun.mpich -n 2 ./app
    check '[.collectors[] | select(.period >= 0.01).rank] == [1]'
    is "$(counts)" "pcontrol-0=2 pcontrol-1=4 pcontrol-1/halo=2"
    is "$(calls_of MPI_Sendrecv)" "=2,160 pcontrol-0=4,320 pcontrol-1=6,480 pcontrol-1/halo=8,640"
}

@test "calls in more phases than the table has room for still add up" {
    CC=mpicc.mpich build app mpi_phases.c
    record auto -- mpirun.mpich -n 1 ./app 3500
    check '[.degradations[].name] - ["perf-unavailable"] == ["phases-incomplete"]'
    check '[.mpi_calls[] | select(.function == "MPI_Barrier").count] | add == 7000'
    check '[.mpi_calls[] | select(.function == "MPI_Sendrecv").location] | unique | length == 1'
}

@test "unbalanced pops, deep recursion and missing, huge or broken names do no harm" {
    build phases phases.c
    record auto -- ./phases careless
    check undegraded
    check '[.phases[].name] | sort == ["a\ufffd,\"\n", "x" * 255]'
    check '[.spans[].count] | add == 2'
}

@test "millions of ranges and too many names are owned up to, and take little room" {
    build phases phases.c
    record auto -- ./phases flood
    check 'degraded("phases-incomplete") and (.spans | length < 2500)'
    lies_in first after
    (($(wc -c <run/collect/0.journal) < 500000))
    record auto -- ./phases names
    check 'degraded("phases-incomplete") and (.phases | length | between(4000; 4096))'
    lies_in first outer
}

@test "ranges of many short threads are all counted, on rows of their own with --trace" {
    build phases phases.c
    record auto -- ./phases threads
    check undegraded
    is "$(counts)" "task=32000"
    check '(.spans | length < 6000) and all(.spans[]; .inside <= .end - .start + 1e-9)'
    record auto --trace -- mpirun.mpich -n 1 ./phases threads
    check '[.spans[] | select(.count == 1)] | length == 32000'
}

@test "a child of a fork and the program after an exec begin with no range open" {
    build phases phases.c
    for way in $(ways); do
        record "$way" -- sh -c './phases forks; sleep 1'
        lies_in first ""
        lies_in second child
        lies_in third parent
        lies_in fourth successor
        is "$(counts)" "child=1 parent=1 successor=1"
        check '.ranks[0].wall as $wall | .spans[] | .end < $wall - 0.9'
    done
}

@test "marking makes no system call" {
    build phases phases.c
    record auto -- ./phases confined
    is "$(counts)" "pushed=1000 started=1"
}

@test "the agent outlives an application that overwrites their memory" {
    build phases phases.c
    firn run -q -o run -- ./phases scribble
    analyse run
    check '[.degradations[].name] - ["perf-unavailable", "phases-incomplete"] == []'
    check 'hot("first")'
}

@test "a job outlives its agent, and the run keeps the phase that was open" {
    build phases phases.c
    firn run -q -o run -- ./phases until-told &
    local job=$!
    has_span() { read_tables 2>/dev/null && check '.spans[0].name == "long"' 2>/dev/null; }
    wait_for has_span
    pkill -KILL -P $job -x firn-agent
    touch go
    wait $job
    read_tables
    check 'degraded("collector-died")'
    is "$(counts)" "long=1"
}

@test "--delay and --duration sample only their window, and all else throughout" {
    build phases phases.c
    echo '#include "burn.h"
        void loaded(double seconds) { BURN(seconds); }' | gcc -O2 -g -shared -fPIC -I"$PROGRAMS" -x c - -o loaded.so
    for way in $(ways); do
        record "$way" --delay 1.5 --duration 0.8 -- ./phases timed
        check undegraded
        check '.collectors[0] | .from == 1.5 and .until == 2.3'
        check '.buckets | .[0].start == 1.5 and .[-1].end == 2.3 and map(.start)[1:] == map(.end)[:-1]'
        check '[.samples[].function] | index("loaded") and (index("first") or index("third") | not)'
        check '[.samples[].weight] | add <= 0.9'
        check '[.spans[].inside] | add >= 3'
        check '[.points[].time] | min < 1.5 and max >= 3'
    done
}

@test "outside the window nothing stops or interrupts the application, and nothing is counted" {
    build phases phases.c
    switches() { awk '/^voluntary_ctxt/ { print $2 }' status; }
    local spin='i=0; while [ $((i += 1)) -lt 500000 ]; do :; done; cat /proc/$$/status >status'
    if stops_threads; then
        record timer -- sh -c "$spin"
        (($(switches) > 20))
        record timer --delay 1000 -- sh -c "$spin"
        (($(switches) < 10))
    fi
    local counting=()
    [[ $(uname -m) != x86_64 ]] || counting=(--count-flops)
    for way in $(ways); do
        record "$way" --delay 1000 "${counting[@]}" -- ./phases nested
        check 'undegraded and .buckets == null and .episodes == null'
        is "$(counts)" "solve=1 solve/helper=1 solve/step=100"
    done
}

@test "the window reaches every rank, and must be a time" {
    CC=mpicc.mpich build app mpi_phases.c
    record auto --delay 0.2 --duration 0.3 -- mpirun.mpich -n 2 ./app
    check 'undegraded and (.collectors | length == 2)'
    check '. as $run | .collectors[] | . as $agent | [$run.buckets[] | select(.rank == $agent.rank)] |
        .[0].start == $agent.from and .[-1].end == $agent.until and ($agent.until - $agent.from - 0.3 | fabs) < 1e-6'
    is "$(calls_of MPI_Sendrecv)" "=2,160 pcontrol-0=4,320 pcontrol-1=6,480 pcontrol-1/halo=8,640"
    for option in --delay=-1 --delay=soon --duration=-1 --duration=0 --duration=nan; do
        run firn run "$option" -- touch ran
        contains "$output" "${option%=*}: "
        ((status == 125))
    done
    [[ ! -e ran ]]
}
