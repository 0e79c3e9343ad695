#!/usr/bin/env bats
# Resolution levels, debug files, and the source text that a run keeps.

load helpers
export SETTING=$DENSE_SAMPLING

# Builds ./app from a private copy of the sources in the directory $1.
build_from() {
    mkdir -p "$1"
    cp "$PROGRAMS"/{burn.c,burn.h} "$1"
    PROGRAMS=$WORK/$1 build app burn.c "${@:2}"
}

has_source() {
    check 'hot("work") | .source_reason == null and any(.source[0].lines[]; .text | contains("the hot line"))'
}

@test "each resolution has its remedy, and doctor foretells it" {
    local row flags level remedy
    for row in "-g line" "-g0 function -g" "-s,-rdynamic symbol debuginfo"; do
        read -r flags level remedy <<<"$row"
        # shellcheck disable=SC2086
        build app burn.c ${flags/,/ }
        profile auto -- ./app 0.2
        check "hot(\"work\") | .resolution == \"$level\" and (.resolution_remedy // \"\" | contains(\"$remedy\"))"
        [[ $(firn doctor --json -- ./app | jq -r .resolution) == "$level" ]]
    done
}

@test "a debug file is found by link and by build ID, if it is of this build" {
    build app burn.c
    objcopy --only-keep-debug --compress-debug-sections=zlib app app.debug
    strip app
    objcopy --add-gnu-debuglink=app.debug app
    profile auto -- ./app 0.2
    has_source

    local id
    id=$(jq -r '.modules[] | select(.path | endswith("/app")).build_id' report.json)
    mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
    mv app.debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
    build app.debug burn.c -DNAME=impostor
    profile auto -- ./app 0.2
    check '.hotspots[0].resolution == "unresolved"'
    FIRN_SYSROOT=$WORK/root analyse run --resolve
    has_source
    analyse run
    has_source
}

@test "debug sections in zstd give lines, or names and the reason" {
    build app burn.c
    objcopy --compress-debug-sections=zstd app || skip "this objcopy has no zstd"
    profile auto -- ./app 0.2
    check 'hot("work").resolution == "line" or
           (degraded("debug-info-unreadable") and (hot("work").resolution_remedy | contains("zstd")))'
}

@test "an extract is the function and its surroundings, not the file" {
    build app split.c
    profile auto -- ./app
    check 'hot("alpha").source[0].lines | map(.text) | (any(contains("void alpha(")) and any(. == "}")
           and (any(contains("int main")) | not) and length < 12)'
}

@test "moved sources are found through the source map, or by name in the repository" {
    build_from built
    mv built moved
    profile auto -- ./app 0.2
    check 'hot("work") | .lines[0].samples > 0 and (.source_reason | contains("--source-map"))'
    profile auto --source-map "$WORK/buil=$WORK/wrong" --source-map "$WORK/built/=moved" -- ./app 0.2
    has_source
    git init -q .
    profile auto -- ./app 0.2
    has_source
    cp -r moved again
    profile auto -- ./app 0.2
    check 'hot("work").source_reason | contains("2 files")'
}

@test "an edited source fails clang's MD5, and gets a notice with gcc" {
    CC=clang build_from src -gdwarf-5
    profile auto -- ./app 0.2
    has_source
    echo '/* edited */' >>src/burn.c
    profile auto -- ./app 0.2
    check 'hot("work") | (.source_reason | contains("MD5")) and .source[0].lines == []'

    build_from src
    touch -d '1 hour' src/burn.c
    profile auto -- ./app 0.2
    has_source
    check 'gap("newer than the binary")'
}

@test "a source with a BOM, CRLF and Latin-1 gives clean lines" {
    mkdir src
    cp "$PROGRAMS/burn.h" src
    { printf '\xef\xbb\xbf' && LC_ALL=C sed 's/the hot line/& \xe9/; s/$/\r/' "$PROGRAMS/burn.c"; } >src/burn.c
    PROGRAMS=src build app burn.c
    profile auto -- ./app 0.2
    check "any(hot(\"work\").source[0].lines[]; .line == $(line_of burn.c "the hot line")
           and .text == \"    BURN(seconds); /* the hot line \\ufffd */\")"
}

@test "run --no-source stores no text anywhere, and keeps the lines" {
    build app burn.c
    profile auto --no-source -- ./app 0.2
    check 'hot("work") | .lines[0].samples > 0 and .source == [] and (.source_reason | contains("--no-source"))'
    analyse run --resolve
    check 'hot("work").source == []'
    [[ $(node "$ROOT/web/test/dump-table.js" run/pivot/extracts.parquet) == '{"extracts":[]}' ]]
    run grep -r "the hot line" run
    ((status == 1))
}

@test "report --no-source writes a second page, and leaves the first alone" {
    build app burn.c
    profile auto -- ./app 0.2
    cp run/report.html full.html
    contains "$(firn report --no-source run)" run/report-no-source.html
    cmp run/report.html full.html
    grep -q "the hot line" run/report.html
    run grep -c "the hot line" run/report-no-source.html
    [[ $output == 0 ]]
}
