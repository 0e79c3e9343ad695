#!/usr/bin/env bats
# Counters over time, `firn events` and `firn plot`.

load helpers

@test "a serial run has its default counters, through a wrapper and with perf events refused" {
    build refuse refuse_perf.c
    build app burn.c
    as_user ./refuse firn run -o run -- sh -c './app 0.6; head -c 30M /dev/zero >file; sleep 0.6'
    analyse run
    check 'counter("cpu-time") | .points >= 4 and .total.quality == "measured" and .total.value > 0.6'
    check 'counter("written-bytes").total.value == 31457280 and counter("context-switches").total.value > 0'
    check 'counter("resident-memory").total.value > 1e6 and all(.counters[]; .event != "mpi-time")'
    check '.timeline.series[0] | .event == "cpu-time" and (.rows[0].values | .[0] > .[-1] and (.[-1] | at_most(0.1)))'
}

@test "-e counts eight events at each --interval, and agrees with perf stat" {
    need_perf
    build app faults.c
    local command=(sh -c './app; sleep 0.5') faults
    profile perf --interval 0.05 -e page-faults,minor-faults,major-faults,cs -e task-clock,alignment-faults \
        -e PERF_COUNT_SW_PAGE_FAULTS,emulation-faults -- "${command[@]}"
    faults=$(perf stat -x, -e page-faults "${command[@]}" 2>&1 | cut -d, -f1)
    check "counter(\"PERF_COUNT_SW_PAGE_FAULTS\").total.value / $faults | near(1; 0.02)"
    check "counter(\"page-faults\").total.value / $faults | near(1; 0.02)"
    check '[.counters[] | select(.requested and .points >= 9)] | length == 8'
    grep -q '^   minor-faults .*/s$' summary
}

@test "an event that cannot be counted is unavailable and never 0; a misspelt one stops the launch" {
    build refuse refuse_perf.c
    ./refuse firn run -o run -e cycles,cpu-migrations -- true 2>summary
    analyse run
    check 'degraded("counters-dropped") and counter("cycles").total.quality == "unavailable"'
    check 'counter("cpu-migrations").total.value == null'
    run firn run -e cylces -- touch started
    ((status == 125))
    [[ ! -e started ]]
    contains "$output" "did you mean 'cycles'"
}

@test "a multiplexed event is scaled and marked, and gives its ratio" {
    need_perf
    build stand-in.so stand_in_pmu.c -shared -fPIC -ldl
    build app faults.c
    LD_PRELOAD=$WORK/stand-in.so STAND_IN_EVENTS='0x00c0=faults 0x0000=faults 0x0001=faults' STAND_IN_COVERAGE=0.25 \
        profile perf -e r00c0 -- ./app
    check 'counter("r00c0").total | .quality == "estimated" and (.reason | contains("25.0%")) and (.value | counts_faults(1))'
    check '.ratios[0] | .name == "instructions per cycle" and .value.quality == "estimated" and (.value.value | near(1; 1e-4))'
}

@test "on a hybrid CPU both types of core count, and an event of one type is not scaled up" {
    need_perf
    build stand-in.so stand_in_pmu.c -shared -fPIC -ldl
    build app faults.c
    mkdir -p root/sys/bus/event_source/devices/cpu_{core,atom}
    echo 4 >root/sys/bus/event_source/devices/cpu_core/type
    echo 10 >root/sys/bus/event_source/devices/cpu_atom/type
    FIRN_SYSROOT=$WORK/root LD_PRELOAD=$WORK/stand-in.so STAND_IN_EVENTS='0x00c0=faults 0x0001=faults' STAND_IN_COVERAGE=0.5 \
        profile perf -e instructions,r00c0 -- ./app
    check 'counter("instructions").total | .quality == "measured" or (.reason | contains("kernel"))'
    check 'counter("instructions").total.value | counts_faults(1)'
    check 'counter("r00c0").total | (.reason | contains("one type of core")) and (.value | counts_faults(0.5))'
}

@test "every event that firn events lists can be counted" {
    local names
    names=$(firn events --json | jq -r '[.events[].name | select(test("mpi-time|flops") | not)][:32] | join(",")')
    contains "$names" page-faults
    profile auto -e "$names" -- sleep 0.4
    check "[.counters[] | select(.requested and .total.value != null)] | length == $(tr , '\n' <<<"$names" | wc -l)"
    contains "$(firn events)" page-faults
}

@test "firn plot draws text, SVG and a script that gnuplot runs, for few ranks and for many" {
    profile auto --interval 0.1 -- mpirun.mpich -n 10 sleep 0.5
    run firn plot run -e cpu-time --ranks 2-3,7
    [[ $(grep -o 'rank [0-9]\+ ' <<<"$output" | xargs) == "rank 2 rank 3 rank 7" ]]
    for ranks in 0-1 0-9 1-9; do
        firn plot run --ranks $ranks -o plot.svg
        /usr/bin/python3 -c 'import xml.dom.minidom as m; assert m.parse("plot.svg").getElementsByTagName("text")'
        firn plot run --ranks $ranks --format gnuplot >script
        gnuplot -e 'set terminal svg size 1200,900' script >drawn.svg
        contains "$(<drawn.svg)" "resident-memory (byte)"
    done
    [[ $(grep -o 'rank [0-9]\+' drawn.svg | sort -u | xargs) == "rank 1 rank 3 rank 5 rank 7 rank 9" ]]
    run firn plot run -e cycle
    ((status == 1))
    contains "$output" "it has: cpu-time"
    run firn plot run --ranks 12
    ((status == 2))
}
