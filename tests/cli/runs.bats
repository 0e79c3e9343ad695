#!/usr/bin/env bats
# The run directory: self-sufficient, readable by others, and stable over releases.

load helpers
export SETTING=$DENSE_SAMPLING

@test "a run copied away from its binary and sources gives the same report" {
    mkdir project
    cp "$PROGRAMS"/{split.c,burn.h} project
    gcc -O2 -g project/split.c -o project/app
    profile auto -- project/app
    firn report run >original
    mkdir elsewhere
    cp -r run elsewhere/copy
    rm -r project elsewhere/copy/{report.html,collect}
    chmod -R a+rwX elsewhere
    as_user firn report elsewhere/copy >copied
    cmp run/report.html elsewhere/copy/report.html
    firn report --json elsewhere/copy | cmp - report.json
    grep -q alpha copied
    diff <(grep -v '^R[a-z]*: ' copied) <(grep -v '^R[a-z]*: ' original)
}

@test "an independent reader opens every table and finds the same numbers" {
    build app split.c
    profile auto -- ./app
    jq -r '"run/pivot/\(.tables[]).parquet"' run/manifest.json | xargs node "$ROOT/web/test/dump-table.js" >tables.json
    (($(jq length tables.json) == $(find run/pivot -type f | wc -l)))
    # shellcheck disable=SC2016
    check '$tables[0] as $t | . as $report
        | def own($name): $t.samples | map(select($t.functions[$t.locations[.location].function].name == $name));
          all(.hotspots[]; . as $h | (own($h.name) | map(.count) | add) == $h.samples
                           and (own($h.name) | map(.weight_ns) | add / 1e9 | near($h.seconds.value; 1e-9)))
          and ($t.stacks | map(.count) | add) == .sampling.stacks
          and ($t.modules | map(.build_id)) == (.modules | map(.build_id))
          and ($t.extracts | map(.text) | sort) == ([.hotspots[].source[].lines[].text] | sort)
          and $t.collectors[0].sampler == .sampling.method and (.hotspots | length) >= 3' --slurpfile tables tables.json
}

@test "the stored run of each format opens with its numbers" {
    for stored in "$ROOT"/tests/runs/format-*; do
        rm -rf run
        cp -r "$stored" run
        analyse run
        check "$(<"$stored/expected.jq")"
        firn report run >/dev/null
        [[ $stored != *-simulated* && $stored != *-imported ]] || continue
        [[ ! -e run/collect/0.trace ]] || firn simulate run --no-records | grep -q "the replay is"
        samples=$(ask .sampling.samples)
        rm -r run/pivot
        analyse run
        check ".sampling.samples | . == $samples and . > 0"
        check 'degraded("names-withheld")'
    done
}

@test "the manifest records the machine, the commit and the settings, but not the environment" {
    git init -q .
    echo one >tracked
    git add tracked
    git -c user.name=t -c user.email=t@example.org commit -qm one
    SECRET_TOKEN=swordfish profile auto --frequency 500 -- true
    check ".provenance | .commit == \"$(git rev-parse HEAD)\" and .tree_state == \"clean\""
    check ".machine | .allowed_threads == $(env -u OMP_NUM_THREADS nproc) and .cores > 0 and .memory_bytes > 0"
    check 'any(.settings[]; . == {key: "sampling.frequency", value: "500", origin: "--frequency"})'
    run grep -r swordfish run
    ((status == 1))
    echo two >tracked
    profile auto -- true
    check '.provenance.tree_state == "modified"'
}

@test "utilisation is relative to the allocation" {
    build app burn.c
    taskset -c "$(first_cpu)" firn run -o run -- ./app
    analyse run
    check '.machine.allowed_threads == 1 and (.run | .utilisation.value - .cpu_seconds.value / .wall_seconds | near(0; 1e-6))'
}

@test "awkward paths and names stay text in JSON and in the terminal" {
    local directory=$'sp ace "q\' \xff\e[31m'
    mkdir "$directory"
    cp "$PROGRAMS"/burn.[ch] "$directory"
    gcc -O2 -g "$directory/burn.c" -o "$directory/"$'<b>\e]0;x\a'
    for sampler in $(samplers); do
        profile "$sampler" -- "./$directory/"$'<b>\e]0;x\a' 0.2
        check 'hot("work") | .source_reason == null and (.file | contains("sp ace \"q'\'' \ufffd"))'
        lacks "$(<summary)" $'\e'
        iconv -f UTF-8 -t UTF-8 run/report.html >/dev/null
    done
}

@test "without a run's name, report takes the newest" {
    run firn report
    ((status == 1))
    contains "$output" "firn run --"
    firn run -q --name zebra -- true
    firn run -q --name aardvark -- true
    analyse
    check '.run.name == "aardvark"'
}

@test "links in a run lead nowhere" {
    profile auto -- true
    echo precious >outside
    ln -sf ../outside run/report.html
    firn report run
    [[ $(<outside) == precious ]]
    mv run/pivot elsewhere
    ln -s ../elsewhere run/pivot
    run firn report run
    ((status == 1))
}

@test "the installed program works from anywhere, also when moved to a path with a space" {
    make -C "$ROOT" install PREFIX="$WORK/first" >/dev/null
    mv first "moved here"
    rm -r bin
    export PATH="$WORK/moved here/bin:$PATH"
    gcc -O2 -g "moved here/share/firn/examples/heat.c" -o heat -lm
    for sampler in $(samplers); do
        profile "$sampler" --strict -- ./heat 40
        check 'hot("diffuse").source_reason == null and any(.findings[]; .expected_gain_seconds and .kind != "off-cpu")'
        [[ -s run/report.html ]]
    done
}

@test "without the page's bundle the run goes on, and a whole firn writes the page later" {
    mv bin/page.js .
    profile auto -- true
    check 'degraded("report-unavailable")'
    [[ ! -e run/report.html ]]
    mv page.js bin
    lacks "$(firn report run)" report-unavailable
    [[ -s run/report.html ]]
}

@test "in a directory of runs, what needs a measured one passes over a newer simulation" {
    mkdir runs
    cp -r "$ROOT"/tests/runs/format-1-{parallel,simulated} runs/
    sed -i 's/"started": "2/"started": "3/' runs/*-simulated/manifest.json
    contains "$(firn simulate runs --no-records --bandwidth 100Gb/s)" "Predicted"
    firn inspect --run runs report >report.json
    check 'row("CPU utilization").n > 0'
    analyse runs
    check '.outcome == "ended"'
}
