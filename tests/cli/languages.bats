#!/usr/bin/env bats
# Each language and kind of thread gets its names, lines and callers.
# shellcheck disable=SC2016

load helpers
export SETTING=$DENSE_SAMPLING

# names_all SAMPLER SOURCE [FLAG...]: of split.c and its kin.
names_all() {
    build app "${@:2}"
    profile "$1" -- ./app
    check undegraded
    check 'hot("alpha") | .resolution == "line" and .callers[0].name == caller("work").name'
    check 'hot("beta") | [.callers[:2][].name] | map(sub(".*::"; "")) | sort == ["left", "right"]'
    check '.sampling | .cut_stacks / .stacks | at_most(0.02)'
    local place
    for place in alpha-first alpha-second beta-only host-only; do
        check "hot(\"${place%-*}\") | on_line($(line_of "$2" $place)).file | endswith(\"$2\")"
    done
}

@test "C, clang, OpenMP" {
    CC=clang names_all timer split.c -fopenmp
    check 'hot("host") | .threads == 2 and (.inline_frames[0] | .name == "helper" and .share.value > 0.97)'
    check '[hot("host").source[0].lines[] | select(.share > 0.97).text | ltrimstr("    ")]
           == ["BURN(seconds); /* host-only */", "helper(whole * 0.2);"]'
}

@test "C++, gcc, threads" {
    CC=g++ names_all auto split.cpp
    check '[hot("alpha", "beta", "host").name] == ["solver::Grid::alpha", "solver::beta<double>", "solver::host"]'
    check 'hot("host").inline_frames[0] | .name == "solver::helper" and .share.value > 0.97'
}

@test "Fortran" {
    CC=gfortran names_all auto split.f90 -fno-inline -fno-optimize-sibling-calls
    check '.hotspots[0].name == "solver::alpha"'
}

@test "an OpenMP region is named after its function, and has its team" {
    for compiler in gcc clang; do
        CC=$compiler build app regions.c -fopenmp
        profile auto -- ./app
        check '.hotspots[0] | .name == "sweep [OpenMP]" and .threads == 2'
    done
}

@test "a library's insides are charged to the user's function" {
    build app shapes.c
    profile auto -- ./app text
    check '.costs[0] | .activity == "formatting text" and .name == "write_text"'
    check 'any(.findings[].text; contains("formatting text under `write_text`"))'
}

@test "LAMMPS, which is stripped, has its exported names and their callers" {
    profile auto -- lmp -in /usr/share/lammps/examples/melt/in.melt -log none -screen none
    check 'hot("PairLJCut::compute") | .resolution == "symbol" and .callers[0].name == caller("Verlet::run").name'
}
