# shellcheck shell=bash
# Holds figures against their truth, and keeps each as a row of ./figures: its case, what it is, firn's
# value, the truth, the tolerance and a verdict. A test goes on after a miss, and fails at its end.
# shellcheck disable=SC2016

teardown() {
    local status=0
    touch "$WORK/figures"
    cat "$WORK/figures" >>"${FIRN_FIGURES:-/dev/null}"
    ! grep MISSED "$WORK/figures" || status=1
    clean_up
    return $status
}

# add_row WHAT VALUE TRUTH TOLERANCE VERDICT, of the case in CASE
add_row() {
    printf '%s\t%s\t%s\t%s\t%s\t%s\n' "${CASE:-$BATS_TEST_DESCRIPTION}" "$@" >>"$WORK/figures"
}

# figure WHAT VALUES TRUTHS TOLERANCE: the two are jq expressions with as many results each, and the row has
# the pair that differs most. The tolerance is an amount or, with %, a share of the truth.
figure() {
    local worst value truth verdict
    worst=$(ask "[[$2], [$3]]"' | transpose | ($tolerance | rtrimstr("%") | tonumber) as $slack |
        map(. + [if any(type != "number" or isnan) then infinite
            else (.[0] - .[1] | fabs) / (if $tolerance | endswith("%") then (.[1] | fabs) / 100 else 1 end) end]) |
        max_by(.[2]) | "\(.[0] // nan) \(.[1] // nan) \(if .[2] | type == "number" and . <= $slack then "met" else "MISSED" end)"' \
        --arg tolerance "$4") || return
    read -r value truth verdict <<<"${worst//null/nan}"
    add_row "$1" "$(LC_ALL=C printf %.5g "$value")" "$(LC_ALL=C printf %.5g "$truth")" "$4" "$verdict"
}

# observe SET CASE [ARGUMENT...]: judges ./run with judge_SET, which may read ./app and ./truth. Under
# tests/recordings/record it also keeps all that, so that the gate can judge the same run again.
observe() {
    local CASE=$2
    [[ -z ${FIRN_RECORDINGS-} ]] || keep "$FIRN_RECORDINGS/$1/$2" "${@:3}"
    "judge_$1" "${@:3}"
}

# keep DIRECTORY ARGUMENT...: the journals, or the tables if the binaries are not ours to keep.
keep() {
    local journal file tables='[]'
    mkdir -p "$1/run/collect"
    echo "${@:2}" >"$1/arguments" # none has a space
    for file in app truth link.json; do
        [[ ! -e $file ]] || cp -L $file "$1"
    done
    if [[ -e app ]]; then
        for journal in run/collect/*.journal; do
            "$ROOT/build/tests/unit/portable-journal" "$journal" "$1/$journal"
        done
        find run/collect -name '*.trace' -exec cp {} "$1/run/collect" \;
    else
        cp -r run/pivot "$1/run"
        tables=.tables
    fi
    jq ".tables = $tables"' | .keeps_source = false | .settings = [] | .birthmark = null |
        .provenance += {user: "user", kernel: "Linux"}' run/manifest.json >"$1/run/manifest.json"
}
