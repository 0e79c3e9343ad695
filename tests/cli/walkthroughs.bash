# shellcheck shell=bash
# Runs a page of docs/walkthroughs. Its commands are the `$ ` lines of its `console` blocks; a line that ends in a
# backslash goes on in the next. Other blocks are illustrations.
#
# FIRN_EXPECT=new puts the commands' output into the page. A line `<!-- keep: START; START -->` before a block keeps
# only the sections that begin with one of those texts. A section is a paragraph, or in Markdown a heading with its body.

# An awk program's first rules. They set `is_command` or `is_output` for a line, and `number` to that of its command.
# shellcheck disable=SC2016
READ_PAGE='
    /^```/ { in_block = $0 == "```console" }
    { is_first = in_block && /^\$ /; number += is_first; is_command = is_first || goes_on; goes_on = is_command && /\\$/
      is_output = in_block && !is_command && !/^```/ }'

# script_of PAGE: each command leaves its output in said/NUMBER.
script_of() {
    echo 'set -e -o pipefail; cd examples'
    awk "$READ_PAGE"'
        is_first { sub(/^\$/, "{") }
        is_command { print; if (!goes_on) printf "} >../said/%02d 2>&1\n", number }' "$1"
}

# with_output PAGE: the page, with the output in said/ in place of its own.
with_output() {
    awk "$READ_PAGE"'
        function is_kept(line,    i) {
            for (i = 1; i <= starts; i++)
                if (index(line, start[i]) == 1) return found[i] = 1
            return !starts
        }
        function print_output(file,    line, last, has_headings, is_cut) {
            while ((getline line <file) > 0) {
                has_headings += line ~ /^#+ /
                if (has_headings ? line ~ /^#+ / : last == "" && line != "") {
                    if (is_kept(line)) is_cut = 0
                    else if (!is_cut++) print "..."
                }
                if (!is_cut) print line
                last = line
            }
        }
        /^<!-- keep: .* -->$/ { starts = split(substr($0, 12, length($0) - 15), start, "; ") }
        /^```$/ {
            for (; starts; starts--)
                if (!found[starts]) { print "no section begins with " start[starts] >"/dev/stderr"; exit 1 }
            split("", found)
        }
        !is_output { print }
        is_command && !goes_on { print_output(sprintf("said/%02d", number)) }' "$1"
}

# walk NAME [COMMAND...]: runs the page in one shell, under that command, as an ordinary user in a copy of examples/.
# The output for a page comes from firn's default settings, as the reader's does.
walk() {
    local status=0 user=()
    PAGE=$ROOT/docs/walkthroughs/$1.md
    cp -r "$ROOT/examples" .
    mkdir said
    [[ ${FIRN_EXPECT-} != new ]] || rm settings/firn.toml
    script_of "$PAGE" >script
    if ((EUID == 0)); then
        chown -R 65534:65534 examples said
        user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    fi
    PATH=$WORK/bin:/usr/bin:$PATH timeout 300 "${@:2}" "${user[@]}" bash script 3>&- || status=$?
    tail -n +1 said/*
    is "status $status" "status 0"
}

# has_said TEXT...: the commands have printed each, wherever they have wrapped it.
has_said() {
    local text
    for text; do
        contains "$(cat said/* | tr -s ' \n' ' ')" "$text"
    done
}

# same_result PATTERN: the program has printed such a line more than once, and always the same.
same_result() {
    cat said/* | grep -- "$1" >results
    (($(wc -l <results) > 1))
    is "$(sort -u results)" "$(head -1 results)"
}

# The last step of a test, so that a page gets only the output of a walk that has passed.
rewrite_page() {
    [[ ${FIRN_EXPECT-} == new ]] || return 0
    sed -i "s|$WORK|~|g; s/\`$(uname -n)\`/\`node1\`/g; s/ *$//" said/*
    with_output "$PAGE" >page
    cp page "$PAGE"
}
