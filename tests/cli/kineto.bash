# shellcheck shell=bash
# Traces of PyTorch's profiler with a known truth.

# traces DIRECTORY [OPTION...]: leaves their truth in DIRECTORY.truth.
traces() {
    "$ROOT/tests/tools/make_kineto.py" "$@" >"$1.truth"
}

# import ARGUMENT...: leaves the run in ./run and its JSON in report.json.
import() {
    rm -rf run
    firn import -o run "$@" >summary
    analyse run
}

# imported [OPTION...]: of new traces in ./t.
imported() {
    rm -rf t
    traces t "$@"
    import t
}

# has_truth FILE: to the nanosecond.
has_truth() {
    # shellcheck disable=SC2016
    check '[.gpu.ranks, $truth[0].ranks] | transpose[] | . as [$own, $true] | $own.rank == $true.rank and
        all($true | del(.rank) | to_entries[]; . as {$key, $value} | $own[$key].value | if $value then near($value; 1e-9) else . == null end)' \
        --slurpfile truth "$1"
}

# replay [OPTION...]: of ./run, with its JSON in report.json.
replay() {
    rm -rf simulated
    firn simulate run -o simulated --no-records --json "$@" >report.json
}

# edit FILE FILTER: a trace of a form with whole microseconds, which jq keeps exact.
edit() {
    jq "$2" "$1" >edited && mv edited "$1"
}
