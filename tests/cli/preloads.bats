#!/usr/bin/env bats
# The preloaded libraries are never the reason that a program fails to start.
# tests/platforms/glibc.bats runs them under old loaders.

load helpers
load preloads

# build_calls: ./calls and its libraries, with the compiler in CC.
build_calls() {
    build libserial.so wrapped_calls.c -shared -fPIC -DAS_MPI
    build plugin.so wrapped_calls.c -shared -fPIC -DAS_PLUGIN -L. -lserial "-Wl,-rpath,$WORK"
    build calls wrapped_calls.c
}

# Its ranks get the timer's library and all others that firn preloads.
with_every_library() {
    CC=gcc build refuse_perf refuse_perf.c
    ./refuse_perf --and-ptrace firn run -q -o run --count-flops --gpu -- mpirun.mpich -n 2 "$@"
}

@test "the preloaded libraries and the adapters need no more than glibc 2.17" {
    fits_old_loader bin/libfirn-*.so bin/mpi-adapter-*
}

@test "so they do when clang builds them with every hardening, and a newer function fails the link" {
    CC=clang CFLAGS="-Wp,-D_FORTIFY_SOURCE=3 -fstack-protector-all" LDFLAGS=-Wl,-z,pack-relative-relocs \
        build_preloaded hardened "$(uname -m)"
    fits_old_loader hardened/libfirn-*.so
    build_calls
    LD_BIND_NOW=1 LD_PRELOAD=$(all_in hardened) ./calls 2>errors
    diff /dev/null errors
    if command -v musl-gcc >/dev/null; then
        CC=musl-gcc build_calls
        LD_PRELOAD=$(all_in hardened) ./calls
    else
        echo "# musl-gcc was not found: they run under glibc only" >&3
    fi

    echo 'int gettid(void); __attribute__((used)) static int newer(void) { return gettid(); }' >newer.h
    CC=gcc CFLAGS="-include $WORK/newer.h" run ! build_preloaded newer "$(uname -m)" libfirn-timer.so
    contains "$output" "undefined reference to \`gettid'"
}

@test "so they do on aarch64" {
    CC=aarch64-linux-gnu-gcc CFLAGS=-fstack-protector-strong build_preloaded arm aarch64
    fits_old_loader arm/libfirn-*.so
    CC=aarch64-linux-gnu-gcc build_calls
    qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_BIND_NOW=1 -E LD_PRELOAD="$(all_in arm)" ./calls 2>errors
    diff /dev/null errors
}

@test "a rank that runs a musl program is unharmed" {
    command -v musl-gcc >/dev/null || skip "musl-gcc was not found"
    CC=musl-gcc build_calls
    LD_PRELOAD=$(all_in bin) ./calls
    CC=gcc CC_LD=mold build_preloaded by-mold "$(uname -m)" libfirn-timer.so
    LD_PRELOAD=$(all_in by-mold) ./calls
    with_every_library ./calls >said 2>errors
    is "$(grep -c 'all calls came through' said)" 2
    diff /dev/null errors
}

@test "a 32-bit child runs, with a warning from its loader" {
    [[ -x /lib32/libc.so.6 ]] && /lib32/libc.so.6 >/dev/null || skip "32-bit programs do not run here"
    # glibc is itself a program, which prints its version.
    with_every_library sh -c '/lib32/libc.so.6 && echo done' >said 2>errors
    is "$(grep -c '^done' said)" 2
    contains "$(<errors)" "wrong ELF class"
}

@test "a program that cannot load Zydis runs, and the report says why nothing was counted" {
    [[ $(uname -m) == x86_64 ]] || skip "the counted copy is made on x86-64 only"
    build app burn.c
    mkdir broken
    touch "broken/$(readelf -d bin/firn | grep -oP 'libZydis[.\w]+')"
    exits 3 profile auto --count-flops -- env LD_LIBRARY_PATH=broken ./app 0.3 3
    check 'hottest.name == "work" and any(.degradations[]; .reason | contains("cannot load libZydis"))'
}
