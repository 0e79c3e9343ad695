#!/usr/bin/env bats
# What is shipped: the packages, and a manual that agrees with the code.
# shellcheck disable=SC2016

load helpers

@test "the tarball runs on its own libraries from any place, and the .deb has the same parts" {
    command -v dpkg-shlibdeps >/dev/null || skip "packages are made on Debian and Ubuntu"
    "$ROOT/scripts/package" --system . >made
    grep -q 'tar.gz, for glibc 2\.[0-9]* or later$' made
    tar -xf firn-*.tar.gz
    mv firn-*/ moved
    build app kernels.c -lm
    as_user moved/bin/firn run -q -o run --count-flops -- ./app matrix_product 0.6
    analyse run
    check 'hottest.counted.flops_low > 0 and (degraded("report-unavailable") | not)'
    ldd moved/bin/firn moved/lib/firn/{firn,firn-*} | grep '=>' >libraries
    grep -vE "$WORK|lib(c|m)\.so" libraries | diff /dev/null -

    # Some launchers run a copy of their executable. It finds the rest through PATH, or else only runs the command.
    mkdir -p copied/bin
    cp moved/bin/firn copied/bin
    PATH=$WORK/copied/bin:$WORK/moved/bin copied/bin/firn run -q -o from-copy -- ./app matrix_product 0.01
    [[ -e from-copy/manifest.json ]]
    PATH=$WORK/copied/bin exits 3 copied/bin/firn run -o unmeasured -- /bin/sh -c 'exit 3' 2>said
    is "$(<said)" "firn: this copy cannot start lib/firn/firn, so the command runs unmeasured; put firn's own bin in PATH"
    PATH=$WORK/copied/bin exits 125 copied/bin/firn report

    dpkg -x firn_*.deb deb
    diff <(ls deb/usr/lib/firn) <(cd moved/lib/firn && printf '%s\n' * | grep -vxE 'carried|firn')
    lacks "$(dpkg -f firn_*.deb Depends)" mpi
    contains "$(zcat deb/usr/share/man/man1/firn-run.1.gz)" '\-\-count\-flops'

    # shellcheck disable=SC1091
    source moved/share/bash-completion/completions/firn
    COMP_WORDS=(firn run --sam) COMP_CWORD=2
    _firn firn --sam
    [[ ${COMPREPLY[*]} == --sampler ]]
}

@test "the manual has every option, setting and key of the manifest, and none that the code lacks" {
    for command in $(commands); do firn "$command" --help; done | grep -oE '^ +(-., )?--[a-z-]+' | grep -oE -- '--.*' | sort -u >options
    grep -ohE -- '--[a-z][a-z-]+' "$ROOT"/docs/*.md | sort -u | comm -13 - options | diff /dev/null -
    grep -oE -- '`--[a-z][a-z-]+' "$ROOT/docs/commands.md" | tr -d '`' | sort -u | comm -23 - options | diff /dev/null -

    grep -oP '^    \{"\K[a-z_.]+(?=", TOML_)' "$ROOT/src/cli/config.c" | sort >keys
    sed -n '/^| key |/,/^$/p' "$ROOT/docs/commands.md" | cut -d'|' -f2 | grep -oP '`\K[a-z_.]+(?=`)' | sort | diff keys -

    firn run -q -o run -- true
    sed -n '/^| key |/,/^$/p' "$ROOT/docs/run-directory.md" | cut -d'|' -f2 | grep -oP '`\K[a-z_]+(?=`)' | sort |
        diff <(jq -r 'keys[]' run/manifest.json | sort) -
}

@test "every link in the manual leads to a page and a heading" {
    local page link target
    for page in "$ROOT"/README.md "$ROOT"/CHANGELOG.md "$ROOT"/docs/{,*/}*.md; do
        while read -r link; do
            target=$(dirname "$page")/${link%%#*}
            [[ $link != \#* ]] || target=$page
            [[ -f $target ]] || echo "$page: $link"
            [[ $link != *#* ]] || grep '^#' "$target" | tr -d '#`,.:/' | tr 'A-Z ' 'a-z-' | grep -qx -- "-${link#*#}" || echo "$page: $link"
        done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
    done | diff /dev/null -
}
