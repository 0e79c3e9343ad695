#!/usr/bin/env bats
# The node's readings and counters against known loads.
# shellcheck disable=SC2016

load all
load ../cli/hardware
load ../cli/servers
load ../cli/monitoring

@test "a known load" {
    sync # or the disk would count what earlier tests wrote
    as_user firn run -q -o run -- /usr/bin/python3 -c 'import os, time
time.sleep(0.3)
held = b"x" * (1 << 30)
time.sleep(0.6)
with open("written", "wb") as file:
    file.write(memoryview(held)[: 400 << 20])
    os.fsync(file.fileno())'
    firn inspect --run run report >report.json
    figure "GiB held" 'row("Memory held") | (.max - .min) / 1073741824' 1 5%
    [[ -e /sys/dev/block/$(stat -c %Hd:%Ld .) ]] || skip "the test's directory is on no local disk"
    figure "MiB written" 'row("Local disk write").total / 1048576' 400 5%
}

@test "GPUs without an energy counter" {
    amd
    sense 'sleep 1.5'
    figure "mean watts" 'row("Accelerator energy").total / .overview.duration_seconds' 1000 30
}

@test "a GPU that is lost" {
    nvidia 2
    rm gpus/*/energy
    sense 'sleep 0.4; put gpus/1 lost=1; sleep 1.1'
    figure "seconds of its power" 'row("Accelerator energy").total / 300 - .overview.duration_seconds' 0.4 0.4
}

@test "a GPU that idles" {
    nvidia 1
    build app burn.c -DNAME=prepare
    CUDA_VISIBLE_DEVICES=0 sense 'sleep 1.5; put gpus/0 busy=0; ./app 1.5'
    analyse run
    check 'any(.findings[]; .kind == "idle-gpu" and (.text | test("computing in `prepare`")))'
    figure "seconds to gain" '.findings[] | select(.kind == "idle-gpu").gain_seconds.value' 1.7 0.7
}

@test "a sensor that hangs" {
    nvidia 1
    sense 'sleep 0.3; put gpus/0 stall=1000; sleep 6.5'
    check '.health.data_collection.total_gaps == 0'
    figure "readings of the others" 'row("Memory held").n' 29 3
}

@test "a monitored job beside its own run" {
    build app burn.c
    monitor_job "./app 2"
    for row in "scraped $PROMETHEUS" "pushed $VICTORIA"; do
        firn inspect --tsdb-url "${row#* }" job 4242 report | jq -s . - own.json >report.json
        for item in .overview.duration_seconds 'row("Utilization").mean' 'row("CPU utilization").mean' 'row("Memory available").mean'; do
            figure "${row% *}: $item" ".[0] | $item" ".[1] | $item" 15%
        done
    done
}

@test "a stand-in PMU" {
    need_perf
    machine GenuineIntel:6:0x6a 2 1 2
    build pmu.so stand_in_pmu.c -shared -fPIC
    build app split.c
    STAND_IN_EVENTS="0x10c7=clock 0x02c7=clock" LD_PRELOAD=$WORK/pmu.so FIRN_SYSROOT=$WORK/root profile perf -- ./app
    figure "FLOP/s" '.run.flops.value / .run.cpu_seconds.value, hot("alpha").achieved.value' '5e10, 5e10' 5%
    figure "shares of FLOPs" 'hot("alpha", "host").flops.value / .run.flops.value' '0.5, 0.2' 0.03
}
