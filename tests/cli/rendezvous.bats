#!/usr/bin/env bats
# How ranks inside a launcher meet. tests/platforms/nfs.bats has them on two NFS clients.
# shellcheck disable=SC2016

load helpers
load meetings

as_rank() {
    OMPI_COMM_WORLD_RANK=$1 OMPI_COMM_WORLD_LOCAL_RANK=$1 OMPI_COMM_WORLD_SIZE=2 "${@:2}"
}

nothing_is_hidden() {
    is "$(find "$1" -name '.*' ! -name .gitignore)" ""
}

@test "steps that follow each other at once each have one run and one finisher" {
    build_meetings
    seq 0 7 | xargs -P 8 -I{} sh -c 'timeout 60 ./meetings runs {} 8 200 >rank-{}'
    met_in_each_step 8 200 rank-*
    nothing_is_hidden runs
}

@test "a lock whose holder was killed holds up a launch only for a moment" {
    build_meetings
    mkdir -p runs/.meeting-lock-0000000000000001
    seq 0 1 | xargs -P 2 -I{} sh -c 'timeout 60 ./meetings runs {} 2 2 >rank-{}'
    met_in_each_step 2 2 rank-*
    nothing_is_hidden runs
}

@test "no file of a rendezvous is open, as NFS could then not remove it" {
    as_rank 0 firn run -o run -- sh -c 'ls -l /proc/$PPID/fd >open; exit 1' || true
    contains "$(<open)" "$WORK/run/.meeting-"
    run ! grep '\.meeting-.*/' open
}

@test "a rank that was killed on this node does not keep the last one from finishing the run" {
    exits 137 as_rank 0 firn run -o run -- sh -c 'kill -KILL $PPID'
    as_rank 1 firn run -o run -- true 2>summary
    contains "$(<summary)" "Report:"
    nothing_is_hidden run
}
