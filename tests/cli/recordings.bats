#!/usr/bin/env bats
# Recorded runs of tests/accuracy, ingested and judged again. Each figure must meet its tolerance, and be
# the very one in SET.expected. After a change that moves figures on purpose, FIRN_EXPECT=new rewrites that file.

load helpers
load counting
load tracing
load ../accuracy/figures
load ../accuracy/judges

judge_again() {
    local directory words expected=$ROOT/tests/recordings/$1.expected
    unpack "$1"
    for directory in "$WORK/$1"/*; do
        cd "$directory" || return
        read -ra words <arguments
        if [[ -e app ]]; then analyse run --resolve; else analyse run; fi
        CASE=${directory##*/} "judge_$1" "${words[@]}"
    done
    LC_ALL=C sort -o "$WORK/figures" "$WORK/figures"
    [[ ${FIRN_EXPECT-} != new ]] || cp "$WORK/figures" "$expected"
    diff "$expected" "$WORK/figures"
}

@test "functions, lines and callers have their shares, from each compiler and sampler" { judge_again split; }
@test "an OpenMP region has its imbalance, and spinning is no compute" { judge_again regions; }
@test "registers give a kernel its FLOP/s or none" { judge_again registers; }
@test "a triad and a stencil are placed on the roofline" { judge_again roofline; }
@test "the counted copy gives a kernel its FLOPs, or a range that holds them" { judge_again counted; }
@test "a late rank has its imbalance and its cost" { judge_again late_rank; }
@test "other jobs on its CPU change neither that cost nor the order of the advice" { judge_again crowded; }
@test "LAMMPS's imbalance agrees with its own table, and its last phase is the dump's" { judge_again lopsided; }
@test "a replay takes the time that was measured" { judge_again replays; }
@test "the time over a slow link is predicted from that link's ping-pong" { judge_again link; }
@test "the clocks of two nodes are aligned" { judge_again clocks; }
