#!/usr/bin/env bats
# Machines, their allocations and their ceilings.
# shellcheck disable=SC2016

load helpers

# allow LIST: the affinity mask, as a cpuset or taskset leaves it.
allow() {
    mkdir -p root/proc/self
    printf 'Name:\tfirn\nCpus_allowed_list:\t%s\n' "$1" >root/proc/self/status
}

cgroup() {
    mkdir -p "root/sys/fs/cgroup/${1%/*}"
    echo "$2" >"root/sys/fs/cgroup/$1"
}

describe() {
    FIRN_SYSROOT=$WORK/root profile auto -- true
}

cache_file() {
    FIRN_SYSROOT=$WORK/root firn calibrate --json | jq -r .cache_file
}

@test "a recorded guest has its CPU, its caches and theoretical peaks, and no bandwidth" {
    machine "$ROOT/tests/machines/zen4-guest.tsv"
    describe
    check '.machine | .microarchitecture == "Zen 4" and .cores == 2 and .l2_bytes == 1048576 and .l3_bytes == 33554432'
    check '.core_ceilings.flops_dp | .quality == "estimated" and (.reason | contains("theoretical"))'
    check '.ceilings.flops_sp.value == 16 * 2 * 2 * .machine.frequency_hz and .machine.frequency_hz > 2e9'
    check '.ceilings.dram_bandwidth | .quality == "unavailable" and .value == null'
}

@test "with SMT and a cpuset, an allocation is the cores that it touches" {
    machine GenuineIntel:6:0x8f 8 2 4
    allow 0-15
    describe
    check '.machine | .microarchitecture == "Sapphire Rapids" and .threads == 16 and .allowed_cores == 8 and .allowed_l3_caches == 2'
    check '.ceilings.flops_dp.value == 32 * 2e9 * 8'
    allow 1-2,9,11
    describe
    check '.machine | .allowed_threads == 4 and .allowed_cores == 3 and .core_cpus == "1,2,11" and .allowed_l3_caches == 1'
    check '.ceilings.flops_dp.value == 32 * 2e9 * 3'
}

@test "a cgroup's quota, version 1 or 2, bounds the ceilings" {
    machine AuthenticAMD:25:0x01 8 1 8
    allow 0-7
    echo 0::/job >root/proc/self/cgroup
    cgroup job/cpu.max "150000 100000"
    cgroup job/memory.max 1073741824
    describe
    check '.machine | .microarchitecture == "Zen 3" and .cpu_quota == 1.5 and .memory_limit_bytes == 1073741824'
    check '.ceilings.flops_dp.value == 16 * 2e9 * 1.5'
    echo 3:cpu,cpuacct:/slurm/job >root/proc/self/cgroup
    cgroup cpu,cpuacct/slurm/cpu.cfs_quota_us 400000
    cgroup cpu,cpuacct/slurm/cpu.cfs_period_us 100000
    describe
    check '.machine.cpu_quota == 4 and .machine.memory_limit_bytes == 0 and .ceilings.flops_dp.value == 16 * 2e9 * 4'
}

@test "an Arm node is known by its part, and an unknown CPU gets no theoretical peak" {
    machine 0x41:0xd4f 4 1 4
    describe
    check '.machine.microarchitecture == "Neoverse V2" and .ceilings.flops_dp.value == 16 * 3e9 * 4'
    machine CentaurHauls:7:0x5b 4 1 4
    describe
    check '.machine.microarchitecture == null and .machine.allowed_cores == 4'
    check 'all(.ceilings[]; .value == null) and (.ceilings.flops_dp.reason | contains("not known"))'
}

@test "the first run calibrates before the launch, and the next finds the profile" {
    rm settings/firn.toml
    run firn run -o run -- echo launched
    contains "${output%%launched*}" "measuring this machine"
    analyse run
    check 'all(.ceilings, .core_ceilings; .flops_dp.kernel and .dram_bandwidth.value > 1e8)'
    check '.core_ceilings | .flops_sp.value > .flops_dp.value and .l1_bandwidth.value > .dram_bandwidth.value'
    check '.core_ceilings.dram_bandwidth.working_set_bytes > 4 * .machine.l3_bytes'
    lacks "$(firn run -- true 2>&1)" measuring
    firn calibrate --json >cached.json
    check '$cached[0] | .cached' --slurpfile cached cached.json
    check '.ceilings == $cached[0].ceilings' --slurpfile cached cached.json
    firn calibrate --force --json >report.json
    check '(.cached | not) and .ceilings != $cached[0].ceilings' --slurpfile cached cached.json
}

@test "on a busy machine the ceilings are estimates, and are cached all the same" {
    build app burn.c
    for _ in $(seq $((2 * $(nproc)))); do
        ./app 60 3>&- &
        HOLDERS+=($!)
        disown
    done
    firn calibrate --json >report.json
    check '.ceilings.flops_dp | .quality == "estimated" and (.reason | contains("other load")) and .value > 0'
    firn calibrate --json >report.json
    check .cached
}

# A calibrator that stands for one which is cut short, or measures nothing.
calibrator_prints() {
    printf '#!/bin/sh\nprintf "%s"\nexit 1\n' "$1" >bin/firn-calibrate
    rm -f settings/firn.toml
}

@test "a partial profile is used and cached; where nothing was measured nothing is" {
    machine AuthenticAMD:25:0x11 4 1 4
    calibrator_prints ''
    describe
    check 'degraded("calibration-failed") and .ceilings.flops_dp.quality == "estimated"'
    [[ -z $(find .cache -name '*.json') ]]

    calibrator_prints 'dram_bandwidth 4 1 5e10 4.9e10 1 avx2 triad\\nflops_dp 4 0 9e12 9e12 1 avx2 multiply-add\\nflops_sp 4 0 1'
    describe
    check '.ceilings.dram_bandwidth | .value == 5e10 and .quality == "measured"'
    check '.ceilings.flops_dp.reason | contains("far above")'
    check '.ceilings.flops_sp.reason | contains("theoretical")'
    describe
    check 'undegraded and .ceilings.dram_bandwidth.value == 5e10'
}

@test "a profile belongs to the hardware and the shape of the allocation, not to its cores" {
    machine AuthenticAMD:25:0x11 8 1 4
    calibrator_prints ''
    allow 0-1
    local first
    first=$(cache_file || true)
    allow 6-7
    [[ $(cache_file) == "$first" && $first == "$WORK"/.cache/firn/* ]]
    for other in 0-2 3-4; do
        allow $other
        [[ $(cache_file) != "$first" ]]
    done
}

# The calibrator checks each kernel's results, and prints no line for a wrong one.
measures_all() {
    "$@" "$(first_cpu)" flops_dp:1:0 flops_sp:1:0 l1_bandwidth:1:16384 >lines
    (($(awk '$4 > 0' lines | wc -l) == 3))
}

@test "the kernels of each x86 instruction set give right results" {
    [[ $(uname -m) == x86_64 ]] || skip "not x86-64"
    for row in "sse2 sse2" "avx2 avx2" "avx512 avx512f"; do
        if grep -qw "${row#* }" /proc/cpuinfo; then
            measures_all firn-calibrate --only "${row% *}"
            grep -q "${row% *} triad" lines
        else
            echo "# this CPU lacks ${row% *}" >&3
        fi
    done
}

@test "the NEON kernels give right results under qemu, and the timer compiles for aarch64" {
    local compile=(aarch64-linux-gnu-gcc -O2 -D_GNU_SOURCE -Wall -Werror -I"$ROOT/src" -pthread)
    "${compile[@]}" -static "$ROOT"/src/machine/calibrator/*.c "$ROOT"/src/base/{array,buffer,error,memory,statistics,text}.c -lm -o calibrate
    measures_all qemu-aarch64 ./calibrate
    grep -q "neon multiply-add" lines
    aarch64-linux-gnu-objdump -d calibrate | awk '/<neon_double>:/, /ret/' >code
    (($(grep -c 'fmla.*\.2d' code) == 24))
    "${compile[@]}" -shared -fPIC "$ROOT"/src/{wire/mailbox.c,inject/{preload.c,{host,timer}/*.c}} -Wl,--no-undefined -o timer.so
}
