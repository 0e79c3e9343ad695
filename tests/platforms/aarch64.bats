#!/usr/bin/env bats
# firn built for aarch64, in a guest whose kernel drives the emulated PMU with its real driver.
# shellcheck disable=SC2016

load platforms
load guest

# Leaves firn for the guest in bin/arm64, and its compiler in CC. The host's own firn reads the runs.
cross_build() {
    need_guest arm64
    local build
    build=$PLATFORMS/firn-arm64-$(cksum <<<"$ROOT" | cut -d' ' -f1)
    [[ -e $build/build.ninja ]] || configure "$build"
    ninja -C "$build"
    mkdir bin/arm64
    cp "$build"/{firn,firn-agent,firn-calibrate,firn-sensors,signal-witness,libfirn-*.so} bin/page.{js,css} bin/arm64
    export CC=aarch64-linux-gnu-gcc
}

configure() {
    mkdir -p "$1"
    cat >"$1/cross.ini" <<END
[binaries]
c = ['aarch64-linux-gnu-gcc', '--sysroot=$DEBIAN']
cpp = ['aarch64-linux-gnu-g++', '--sysroot=$DEBIAN']
ar = 'aarch64-linux-gnu-ar'
pkgconfig = 'pkg-config'
[properties]
sys_root = '$DEBIAN'
pkg_config_libdir = ['$DEBIAN/usr/lib/aarch64-linux-gnu/pkgconfig', '$DEBIAN/usr/share/pkgconfig']
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
    meson setup --cross-file "$1/cross.ini" -Dwerror=true "$1" "$ROOT"
}

with_arm_firn() {
    PATH=$WORK/bin/arm64:$PATH
    kernel_setting perf_event_paranoid 2
    "$@"
}

# on_arm CPU FUNCTION [ARGUMENT...]. The PMU counts instructions only with the steady clock.
on_arm() {
    in_guest "${STEADY_CLOCK[@]}" -cpu "$1" -- with_arm_firn "${@:2}"
}

sample_with_both() {
    local program sampler
    for program; do
        for sampler in perf timer; do
            record "$program-$sampler" --sampler $sampler -- "./$program"
        done
    done
}

# found_split PROGRAM THREADS
found_split() {
    local sampler
    for sampler in perf timer; do
        analyse "$1-$sampler"
        check ".sampling.method == \"$sampler\" and .degradations == [] and hot(\"alpha\").threads == $2"
        check '.sampling.samples as $n | (hot("alpha").share.value | is_share(0.5; $n)), (hot("beta").share.value | is_share(0.3; $n)),
            (hot("host").share.value | is_share(0.2; $n))'
        check "[hot(\"alpha\").lines[0, 1].line] == [$(line_of split.c alpha-first), $(line_of split.c alpha-second)]"
        check "hot(\"beta\").lines[0].line == $(line_of split.c beta-only)"
        check '[hot("beta").callers[].name] == ["left", "right"] and descends("beta"; "work") and .sampling.cut_stacks == 0'
    done
}

@test "both samplers find functions, lines and call stacks, in threads and without frame pointers too" {
    cross_build
    build plain split.c
    build threads split.c -DTHREADS -fomit-frame-pointer
    on_arm neoverse-n1 sample_with_both plain threads
    found_split plain 1
    found_split threads 2
}

@test "call stacks pass through signed return addresses" {
    cross_build
    build signed split.c -mbranch-protection=standard
    on_arm max,pauth-impdef=on sample_with_both signed
    found_split signed 1
}

count_the_loop() {
    as_user firn doctor --json >doctor.json
    as_user firn events >listed
    as_user firn calibrate
    record run -e "$1" -- ./loop
}

@test "the PMU counts the cycles and instructions of a known loop, and the machine is calibrated" {
    cross_build
    build loop known_loop.c
    on_arm neoverse-n1 count_the_loop cycles,instructions
    jq -e '.ok and .sampler == "perf" and all(.checks[]; .status == "ok")' doctor.json
    contains "$(<listed)" INST_RETIRED
    analyse run
    # The emulator takes a cycle for each instruction. Starting a program takes well under a million.
    check '.degradations == [] and all(counter("cycles"), counter("instructions"); .total.value | between(400e6; 401e6))'
    check '(.ceilings.dram_bandwidth.value | between(1e8; 1e12)) and .machine.architecture == "aarch64"'
}

@test "FLOP events that the kernel accepts, and that count nothing, give no FLOP/s" {
    cross_build
    build loop known_loop.c
    on_arm a64fx count_the_loop cycles,flops
    analyse run
    check '.machine.microarchitecture == "A64FX" and hottest.name == "add_up"'
    check 'hottest | .flops, .achieved | .value == null and (.reason | contains("counted nothing"))'
    check 'counter("flops").total.quality == "unavailable"'
}

wait_in_three_ways() {
    record nap -- ./stalls nap 0.3
    record lock -- ./stalls lock 0.2
    record bare -- ./bare_sleep
}

@test "waits have their callers, or else a stack that is marked as cut" {
    cross_build
    build stalls stalls.c -fno-optimize-sibling-calls
    build bare_sleep bare_sleep.c
    on_arm neoverse-n1 wait_in_three_ways
    analyse nap
    check "finding(\"sleep\") | .function == \"poll_server\" and .line == $(line_of stalls.c 'the sleep')"
    check '.wall_tree as $tree | $tree[] | select(.name == "poll_server") | $tree[.parent].name == "nap"'
    analyse lock
    check ".waits[] | select(.kind == \"lock\") | .function == \"update_table\" and .line == $(line_of stalls.c 'the contended lock')"
    analyse bare
    check '.wall_tree as $tree | $tree[] | select(.name == "syscall") | $tree[.parent].name == "[stack cut]"'
}
