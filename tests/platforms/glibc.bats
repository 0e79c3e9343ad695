#!/usr/bin/env bats
# The tarball on RHEL 8's glibc, and the preloaded libraries on that and on RHEL 7's.
# shellcheck disable=SC2016

load platforms
load ../cli/preloads
export SETTING=$DENSE_SAMPLING

# sysroot VERSION: sets SYSROOT to that glibc.
sysroot() {
    [[ $(uname -m) == x86_64 ]] || skip "the old systems are set up for x86-64 only"
    from_conda "sysroot-$1" "sysroot_linux-64=$1"
    SYSROOT=$(echo "$PLATFORMS/sysroot-$1"/*/sysroot)
}

# Makes the packages once, and leaves the tarball's files in ./firn.
unpack_tarball() {
    command -v micromamba >/dev/null || skip "micromamba was not found"
    [[ -e $BATS_FILE_TMPDIR/made ]] || "$ROOT/scripts/package" "$BATS_FILE_TMPDIR" >"$BATS_FILE_TMPDIR/made"
    mkdir firn
    tar -xf "$BATS_FILE_TMPDIR"/firn-*.tar.gz -C firn --strip-components 1
}

# old_cc ARGUMENT...: compiles for SYSROOT, with the compiler that has built the tarball.
old_cc() {
    "$PLATFORMS"/portable/bin/x86_64-conda-linux-gnu-gcc --sysroot "$SYSROOT" -O2 -g "$@"
}

# old_program OUTPUT SOURCE [FLAG...]: it runs under SYSROOT's loader, and links only what the flags name.
old_program() {
    old_cc "$PROGRAMS/$2" -o "$1" "${@:3}"
    patchelf --set-interpreter "$SYSROOT/lib64/ld-linux-x86-64.so.2" --force-rpath --set-rpath "$SYSROOT/lib64:$WORK/lib${RPATH:+:$RPATH}" "$1"
}

# on_old_system COMMAND...: in a root that has only SYSROOT's glibc, a shell, PLATFORMS and the test's directory.
on_old_system() {
    local namespace=-m
    ((EUID == 0)) || namespace=-rm
    from_conda shell bash >&2
    PLATFORMS=$PLATFORMS unshare $namespace bash -ec 'mkdir -p old; mount -t tmpfs none old; mkdir old/{bin,lib64,tmp}
        mount --bind "$0/lib64" old/lib64; ln -s "$PLATFORMS/shell/bin/bash" old/bin/sh
        for tree in /proc /sys /dev "$PLATFORMS"; do mkdir -p "old$tree"; mount --rbind "$tree" "old$tree"; done
        mkdir -p "old$PWD"; mount --bind . "old$PWD"
        exec unshare --root old --wd "$PWD" "$@"' "$SYSROOT" "$@"
}

# Sets MPI to an Open MPI that runs on glibc 2.17.
old_mpi() {
    from_conda openmpi-4 openmpi=4.1.6
    MPI=$PLATFORMS/openmpi-4
    export OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_plm=isolated
}

# used_glibc VERSION: the run's program had that glibc.
used_glibc() {
    rm -rf tables
    firn export run --format csv -o tables
    grep -q "libc-$1.so" tables/modules.csv
}

@test "the tarball under glibc 2.28" {
    need_namespaces
    sysroot 2.28
    unpack_tarball
    contains "$(<"$BATS_FILE_TMPDIR/made")" "for glibc 2.28 or later"
    old_cc "$PROGRAMS/split.c" -DTHREADS -pthread -o split
    old_cc "$PROGRAMS/kernels.c" -lm -o kernels
    old_cc "$PROGRAMS/refuse_perf.c" -o refuse_perf
    run ! on_old_system bin/signal-witness # so it is an old system, which this one's programs do not start on
    contains "$output" GLIBC_2.3

    on_old_system firn/bin/firn doctor
    on_old_system firn/bin/firn calibrate
    local way
    for way in $(samplers) library; do
        local under=()
        [[ $way != library ]] || under=(./refuse_perf --and-ptrace)
        rm -rf run
        on_old_system "${under[@]}" firn/bin/firn run -o run --sampler "${way/library/timer}" -- ./split 1 2>summary
        on_old_system firn/bin/firn report --json run >report.json
        check 'undegraded and hottest.name == "alpha" and (hot("beta") | caller("left"))'
        check 'hot("alpha") | on_line($line)' --argjson line "$(line_of split.c alpha-first)"
        contains "$(firn report --full run)" "Memory held" # from the sensors
        [[ -s run/report.html ]]
        used_glibc 2.28
    done

    on_old_system firn/bin/firn run -o counted --count-flops -- ./kernels matrix_product 0.6
    on_old_system firn/bin/firn report --json counted >report.json
    check 'hottest.counted.flops_low > 0'
    check '.ceilings.dram_bandwidth | .value > 0 and (.kernel | contains("triad"))'

    old_mpi
    old_cc "$PROGRAMS/mpi_calls.c" -pthread -I"$MPI/include" -L"$MPI/lib" -lmpi "-Wl,-rpath,$MPI/lib" -o ranks
    on_old_system firn/bin/firn run -o parallel -- "$MPI/bin/mpirun" -n 3 ./ranks
    on_old_system firn/bin/firn report --json parallel >report.json
    check 'undegraded and (call("MPI_Isend") | .count == 30 and .bytes == 24000)'
}

@test "what the tarball carries loads under glibc 2.28, and has its licence" {
    need_namespaces
    sysroot 2.28
    unpack_tarball
    for library in firn/lib/firn/carried/*; do
        on_old_system /lib64/ld-linux-x86-64.so.2 --list "$library" >/dev/null
    done
    [[ -e firn/lib/firn/carried/libpfm.so.4 && -e firn/lib/firn/carried/libmicrohttpd.so.12 ]]
    for package in elfutils libhwloc libmicrohttpd gnutls tomlplusplus libpfm4 libiberty-dev; do
        [[ $(find "firn/share/doc/firn/carried/$package" -type f -size +0) ]]
    done
    lacks "$(readelf -d firn/bin/firn firn/lib/firn/{firn,firn-*,signal-witness,*.so,mpi-adapter-*,carried/*})" "$PLATFORMS"
}

@test "each symbol that a preloaded library may use is in glibc 2.17 and 2.28, in the library that it is asked of" {
    defined_in() { readelf -W --dyn-syms "$1" | awk '$7 != "UND" && $8 ~ /@GLIBC/ { sub(/@+/, "@", $8); print $8 }' | sort -u; }
    for version in 2.17 2.28; do
        sysroot $version
        for library in libc.so.6 libdl.so.2 libpthread.so.0; do
            defined_in "$ROOT/build/stub-$library" >offered
            [[ -s offered ]]
            defined_in "$SYSROOT/lib64/$library" | comm -13 - offered | diff /dev/null -
        done
    done
}

@test "programs under the loaders of 2.17 and 2.28 are measured by the timer's library, NVTX and the counted copy" {
    unpack_tarball
    build refuse_perf refuse_perf.c
    for version in 2.17 2.28; do
        sysroot $version
        old_program alone burn.c
        old_program split split.c -DTHREADS -pthread
        old_program kernels kernels.c -lm
        old_program phases phases.c -pthread -ldl
        LD_BIND_NOW=1 LD_PRELOAD=$(all_in bin) ./alone 0 2>errors
        diff /dev/null errors

        for row in "alone work" "split alpha"; do
            rm -rf run
            ./refuse_perf --and-ptrace firn run -q -o run -- "./${row% *}" 0.6
            analyse run
            check 'undegraded and hottest.name == $name' --arg name "${row#* }"
            used_glibc $version
        done
        profile auto -- ./phases nested
        check 'any(.phases[]; .name == "solve")'
        # The tarball's, as only its Zydis is sure to be built for an old system and to be found there.
        rm -rf run
        firn/bin/firn run -q -o run --count-flops -- ./kernels matrix_product 0.6
        analyse run
        check 'hottest.counted.flops_low > 0'
        used_glibc $version
    done
}

@test "MPI ranks under the loaders of 2.17 and 2.28 are counted, with the installed adapter" {
    unpack_tarball
    old_mpi
    for version in 2.17 2.28; do
        sysroot $version
        RPATH=$MPI/lib old_program app mpi_calls.c -pthread -I"$MPI/include" -L"$MPI/lib" -lmpi
        for build in bin firn/bin; do
            rm -rf run
            $build/firn run -q -o run -- "$MPI/bin/mpirun" -n 3 ./app
            analyse run
            check 'undegraded and (call("MPI_Isend") | .count == 30 and .bytes == 24000)'
            used_glibc $version
        done
    done
    [[ ! -e .cache/firn ]] # no adapter was built
}

@test "kernels of a program under the loaders of 2.17 and 2.28 are recorded" {
    local headers
    headers=$(echo "${FIRN_CUDA:-$ROOT/build/cuda}"/13.2/targets/*/include)
    [[ -e $headers/cupti.h ]] || skip "the headers of CUDA 13.2 are not installed (scripts/cuda-headers)"
    unpack_tarball
    mkdir lib
    local shared=(-shared -fPIC -pthread -I "$headers" -ldl -include sys/syscall.h '-Dgettid()=syscall(SYS_gettid)')
    for version in 2.17 2.28; do
        sysroot $version
        old_cc "$PROGRAMS/stand_in_cupti.c" "${shared[@]}" -o lib/libcupti.so.13
        old_cc "$PROGRAMS/stand_in_cuda.c" "${shared[@]}" '-DCUPTI_NAME="libcupti.so.13"' -Wl,-soname,libcudart.so.13 -o lib/libcudart.so.13
        old_cc "$PROGRAMS/stand_in_cuda.c" "${shared[@]}" -DAS_NCCL -Wl,-soname,libnccl.so.2 -o lib/libnccl.so.2
        old_program job cuda_job.c -pthread -I "$headers" lib/libcudart.so.13 lib/libnccl.so.2 -ldl
        profile auto --gpu -- ./job steps
        check 'undegraded and (.gpu.kernels[0] | .name == "void gemm<float>(float*, int)" and .count == 30)'
        used_glibc $version
    done
}

@test "built against glibc 2.39 with every hardening, the preloaded libraries still work under 2.17" {
    unpack_tarball
    sysroot 2.39
    CC="$PLATFORMS/portable/bin/x86_64-conda-linux-gnu-gcc --sysroot $SYSROOT" CPPFLAGS="-isystem $ROOT/build/portable/borrowed/include" \
        CFLAGS="-Wp,-D_FORTIFY_SOURCE=3 -fstack-protector-all -mtls-dialect=gnu2" LDFLAGS=-Wl,-z,pack-relative-relocs,-z,mark-plt \
        build_preloaded newer x86_64
    fits_old_loader newer/libfirn-*.so
    cp newer/libfirn-*.so bin
    sysroot 2.17
    old_program split split.c -DTHREADS -pthread
    build refuse_perf refuse_perf.c
    LD_BIND_NOW=1 LD_PRELOAD=$(all_in bin) ./split 0.01
    ./refuse_perf --and-ptrace firn run -q -o run -- ./split 0.6
    analyse run
    check 'undegraded and hottest.name == "alpha"'
    used_glibc 2.17
}
