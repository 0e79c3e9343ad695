# shellcheck shell=bash
# What the tests of --trace share. It needs cluster.bash.

# shellcheck disable=SC2034
ORDERS=(twins probe iprobe ssend threads cancel) # of mpi_orders.c

# table NAME FIELDS: of the run, without its heading.
table() {
    firn export run --format csv -o tables || return
    tail -n +2 "tables/$1.csv" | cut -d, -f"$2"
}

replay() {
    firn simulate run --json --no-records "$@" >report.json
}

build_halo() {
    cp "$ROOT/examples/halo.c" .
    mpicc.openmpi -O2 -g halo.c -o app
}

# trace_skewed_hosts STEPS: beta's calendar clock is five seconds ahead.
trace_skewed_hosts() {
    start_two_hosts
    build_halo
    build skew.so skewed_clock.c -shared -fPIC
    sed -i "s|^exec nsenter|LD_PRELOAD=$WORK/skew.so exec nsenter|" remote
    on_alpha firn run -o run --trace -- "${ACROSS[@]}" -H alpha,beta ./app "$1" 64
    analyse run
}
