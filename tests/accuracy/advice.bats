#!/usr/bin/env bats
# The first finding names the planted cause, its cure gains what it expects, and no advice is false. For an ordinary user, by
# default. ADVICE_SAMPLER chooses another sampler, and ADVICE_CASES a pattern for programs.
# shellcheck disable=SC2016,SC2034,SC2086 # add_row reads CASE; flags are words

load all
load ../cli/advice

seconds_of() {
    local start=$EPOCHREALTIME
    "$@" >/dev/null
    LC_ALL=C awk "BEGIN { print ${EPOCHREALTIME/,/.} - ${start/,/.} }"
}

# The share of its time that the cure saves: the median of three pairs without firn.
share_saved() {
    for _ in 1 2 3; do
        echo "$(seconds_of ./app "$1") $(seconds_of ./cured "$1")"
    done | LC_ALL=C awk '{ print 1 - $2 / $1 }' | sort -g | sed -n 2p
}

# note WHAT VALUE TRUTH EXPRESSION: a row that only counts towards its set's score.
note() {
    add_row "$1" "$2" "$3" - "$([[ $(ask "$4") == true ]] && echo right || echo wrong)"
}

judge_case() {
    local source=$1 program=$2 cause=$3 also=$4 CASE="$1 $2" gain
    build_case app "$source" $5
    rm -rf run
    as_user firn run -q -o run --sampler "${ADVICE_SAMPLER:-auto}" -- ./app "$program" >/dev/null
    analyse run
    [[ -z ${ADVICE_RUNS-} ]] || cp -rT run "$ADVICE_RUNS/$program"
    if [[ $cause == denormals && $(ask '.hotspots == []') == true ]]; then
        add_row "time to sample" none - - "skipped: this CPU is fast with denormals"
        return
    fi
    local false_causes="[.findings[].cause // empty] - (\"$cause $also\" | split(\" \"))"
    note "false advice" "$(ask "$false_causes | join(\",\") | select(. != \"\") // \"none\"")" none "$false_causes == []"
    check 'all(.hotspots[]; (.achieved.value // 0) <= (.attainable.value // infinite))'
    [[ $cause != - ]] || return 0
    note "first cause" "$(ask '.findings[0].cause')" "$cause" ".findings[0].cause == \"$cause\""
    build_case cured "$source" $5 $6 -DCURED
    gain=$(share_saved "$program")
    local range='.run.wall_seconds as $wall | .findings[0].expected_gain_seconds // {low: 0, high: 0} | map_values(. / $wall)'
    note "share gained" "$(ask "$range"' | "\(.low * 100 | round)% to \(.high * 100 | round)%"')" "$(ask "$gain * 100 | round")%" \
        "$range | .low <= $gain and $gain <= .high and .high - .low <= 0.5"
}

# score WHAT LEAST_PERCENT
score() {
    local right all
    all=$(grep -c $'\t'"$1"$'\t' figures) || return 0
    right=$(grep -c $'\t'"$1"$'\t.*right$' figures) || true
    add_row "programs right: $1" "$right" "$all" "at least $2%" "$( ((100 * right >= $2 * all)) && echo met || echo MISSED)"
}

judge_set() {
    [[ $(uname -m) == x86_64 ]] || skip "loops are studied on x86-64 only"
    local row
    as_user firn calibrate >/dev/null
    while IFS=$'\t' read -ru 4 -a row; do
        [[ ! ${row[1]} =~ ${ADVICE_CASES:-.} ]] || judge_case "${row[@]}"
    done 4< <(cases "$1")
    score "first cause" 90
    score "share gained" 80
    score "false advice" 100
}

@test "advice: programs beside which the rules were written" {
    judge_set '^first[.]'
}

@test "advice: programs that were written afterwards" {
    judge_set '^later[.]'
}

@test "advice: programs at their limit" {
    judge_set '^limits[.]'
}
