#!/usr/bin/env bats
# Each cause of waiting is the first finding for an ordinary user, with and without perf events. Its time is what the program
# has measured, and the cure gains what the finding expects. The cured program has no such finding.
# shellcheck disable=SC2016,SC2034 # figure reads CASE

load all

# measure SAMPLER COMMAND...
measure() {
    local refuser=()
    [[ $1 != timer ]] || refuser=(./refuse_perf)
    rm -rf run
    as_user "${refuser[@]}" firn run -q -o run -- "${@:2}" >truth
    analyse run
}

# stalls CAUSE FUNCTION KIND COMMAND...: KIND is that of the waits which the command times, or "". RANKS is how many add to that time.
stalls() {
    local sampler cured CASE
    build refuse_perf refuse_perf.c
    for sampler in $(samplers); do
        CASE="${VARIANT:-$BATS_TEST_DESCRIPTION}, $sampler"
        ${CURE:-:}
        measure "$sampler" "${@:4}" cured
        # The cure of page faults leaves a sweep through memory.
        check '[.findings[] | select(.expected_gain_seconds and .cause != "memory-bandwidth")] == []'
        cured=$(ask .run.wall_seconds)
        ${SPOIL:-:}
        measure "$sampler" "${@:4}"
        check ".findings[0] | .cause == \"$1\" and .function == \"$2\" and .line > 0"
        [[ -z $3 ]] || figure "share of the time waited" "([.waits[] | select(.kind == \"$3\" and (.idle | not)).seconds.value] | add) / .run.wall_seconds / ${RANKS:-1}" \
            "$(jq .waited truth) / .run.wall_seconds / ${RANKS:-1}" 0.05
        figure "seconds gained" '.findings[0].expected_gain_seconds | (.low + .high) / 2' ".run.wall_seconds - $cured" \
            "$(LC_ALL=C printf %.3g "$(ask '.findings[0].expected_gain_seconds | (.high - .low) / 2')")"
        check '.run.wall_seconds as $wall | .findings[0].expected_gain_seconds | .high - .low <= $wall / 2'
    done
}

@test "a contended lock" {
    build app stalls.c
    stalls lock-contention update_table lock ./app lock
}

@test "a barrier of POSIX threads" {
    build app stalls.c
    stalls thread-imbalance work_by_turns other ./app turns
}

@test "a sleep" {
    build app stalls.c
    stalls sleep poll_server sleep ./app nap
}

@test "small writes" {
    build app stalls.c
    stalls small-io write_records io ./app small-writes 3
}

@test "frequent syncs" {
    [[ $(stat -f -c %T .) != tmpfs ]] || skip "a sync costs nothing here"
    build app stalls.c
    stalls file-sync commit io ./app sync 3
}

@test "small MPI-IO writes" {
    CC=mpicc.openmpi build app mpi_stalls.c
    RANKS=2 stalls small-io dump io mpirun.openmpi -n 2 ./app small-writes
}

@test "a sleeping rank" {
    CC=mpicc.openmpi build app mpi_stalls.c
    stalls sleep fetch_input sleep mpirun.openmpi -n 2 ./app late-sleeper
}

@test "page faults" {
    build app stalls.c
    stalls page-faults advance "" ./app churn 2
}

@test "growing memory" {
    build app stalls.c
    stalls memory-growth save_history "" ./app leak
}

@test "threads bound to one CPU" {
    build app stalls.c
    stalls oversubscription work cpu ./app bound
}

start_hog() {
    taskset -c "$(first_cpu)" sh -c 'while :; do :; done' 3>&- &
    HOLDERS=($!)
    disown
}

stop_hog() {
    ((${#HOLDERS[@]} == 0)) || kill "${HOLDERS[@]}"
    HOLDERS=()
}

@test "beside another job" {
    build app stalls.c
    SPOIL=start_hog CURE=stop_hog stalls busy-node work cpu ./app alone
}

@test "OpenMP" {
    export OMP_NUM_THREADS=2
    for compiler in gcc clang; do
        CC=$compiler build app stalls.c -fopenmp
        for OMP_WAIT_POLICY in active passive; do
            VARIANT="serial, $compiler, $OMP_WAIT_POLICY" stalls serial-section prepare openmp ./app serial
            VARIANT="uneven, $compiler, $OMP_WAIT_POLICY" stalls thread-imbalance triangular openmp ./app uneven
            VARIANT="critical, $compiler, $OMP_WAIT_POLICY" stalls lock-contention accumulate openmp ./app critical
        done
    done
}

@test "bytes by file" {
    build app stalls.c
    build refuse_perf refuse_perf.c
    for sampler in $(samplers); do
        measure "$sampler" ./app files 10
        CASE="three files and a pipe, $sampler" figure bytes 'def file($name): .files[] | select(.path | endswith($name));
            (file("in order.dat") | .written_bytes.value, .read_bytes.value), (file("offsets.dat", "text.txt").written_bytes.value)' \
            '655360000, 655360000, 400000000, 100000000' 5%
    done
}
