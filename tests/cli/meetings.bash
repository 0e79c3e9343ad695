# shellcheck shell=bash
# Many steps of a script in a row, with nothing but the rendezvous in each.

build_meetings() {
    build meetings meetings.c -I"$ROOT/src" "$ROOT/build/libfirn.a" -ljansson -lutf8proc -lzstd -lm
}

# met_in_each_step RANKS STEPS OUTPUT...: all ranks found one run, which was of that step, and one finished it.
met_in_each_step() {
    is "$(awk '{ ranks[$1 " " $2]++; finishers[$1 " " $2] += $3 }
        END { for (key in ranks) { split(key, part, /[ -]/); print part[1], part[2], ranks[key], finishers[key] } }' "${@:3}" | sort -n)" \
        "$(seq 0 $(($2 - 1)) | sed "s/.*/& & $1 1/")"
}
