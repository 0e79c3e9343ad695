#!/usr/bin/env bats
# The right time under the right name.
# shellcheck disable=SC2016

load helpers
export SETTING=$DENSE_SAMPLING

@test "hundreds of live threads are all counted" {
    build app shapes.c
    for sampler in $(samplers); do
        # Among 400 equals the agent may wait for a CPU until the program has ended.
        profile "$sampler" -- nice -n 19 ./app live-threads
        # The timer takes fewer samples of many threads, not more time.
        check '.sampling.method as $method | hot("first").threads | between(if $method == "perf" then 300 else 5 end; 400)'
        check '.run.cpu_seconds.value as $cpu | .sampling.seconds | between(0; 1.02 * $cpu) and $cpu < 5'
        check '.sampling.coverage.value >= 0.8 or (degraded("sampling-incomplete") or degraded("samples-lost")) and hot("first").share.quality == "estimated"'
    done
}

@test "a thousand passing threads leave no timer, descriptor or file, and the next is sampled" {
    build app shapes.c
    ./app passing-threads 1000 >bare
    for sampler in $(samplers); do
        profile "$sampler" -- ./app passing-threads 1000 >out
        (($(grep -c '^ID:' out) <= 1 && $(find run/collect -name "*.journal" | wc -l) == 1))
        is "$(grep descriptor out)" "$(tail -1 bare)"
        check '.run.cpu_seconds.value > 0.6 and hot("first").threads == 1'
    done
}

@test "short threads do not take the samples of the thread that starts them" {
    need_perf
    build app misleading.c
    profile perf -- taskset -c "$(first_cpu)" ./app thread-per-task
    check 'hot("in_main") | .seconds.value > 0.2 and .share_interval[0] < 0.55'
}

@test "the CPU time of very short processes is the kernel's figure, and shown as unsampled" {
    need_perf
    build app shapes.c
    profile perf --frequency 200 -- bash -c './app short-processes; times >spent'
    local seconds
    seconds=$(tr 'ms' '  ' <spent | awk '{ sum += $1 * 60 + $2 + $3 * 60 + $4 } END { print sum }')
    check ".run.cpu_seconds | .quality == \"measured\" and (.value | near($seconds; 0.03))" # bash goes on after `times`
    check 'part("unsampled").share.value > 0.05 and gap("has no samples")'
}

@test "after fork and a chain of execs, each sample belongs to the image of its moment" {
    build app shapes.c -no-pie
    build last burn.c -no-pie -DNAME=in_last
    for sampler in $(samplers); do
        profile "$sampler" -- ./app fork-exec /usr/bin/env sh -c 'exec ./last 0.2'
        check '[hot("first", "second", "in_last") | [.module, .threads]] == [["app", 1], ["app", 1], ["last", 1]]'
    done
}

@test "a binary that is deleted or replaced during the run keeps its names" {
    build new burn.c -DNAME=impostor
    for sampler in $(samplers); do
        for change in 'rm app' 'rm app; cp new app'; do
            build app burn.c
            profile "$sampler" -- sh -c "./app 0.4 & until [ \$(readlink /proc/\$!/exe) = $WORK/app ]; do :; done; sleep 0.2; $change; wait"
            check 'hot("work").resolution == "line" and .degradations == []'
        done
    done
}

@test "a binary that is overwritten in place gets offsets and a reason, never the new names" {
    for flags in -Wl,--build-id -Wl,--build-id=none; do
        build new burn.c -DNAME=impostor $flags
        for sampler in $(samplers); do
            build app burn.c $flags
            profile "$sampler" -- sh -c './app 0.3; cat new >app'
            check 'degraded("module-changed") and (.hotspots[0].name | startswith("app+0x"))'
            lacks "$(<report.json)" impostor
        done
    done
}

@test "a rebuild after the run changes nothing, and --resolve refuses to lose names" {
    build app burn.c
    profile auto -- ./app
    build app burn.c -DNAME=impostor
    run firn report --resolve run
    ((status == 1))
    firn report --json run | cmp - report.json
}

@test "static, non-PIE, lld, mold and every kind of DWARF give the same name and line" {
    local line variant
    line=$(line_of burn.c "the hot line")
    for variant in "gcc -static" "gcc -static-pie" "gcc -no-pie" "gcc -fuse-ld=lld" "gcc -fuse-ld=mold" \
        "gcc -gdwarf-4" "gcc -gz" "gcc -flto" "gcc -gsplit-dwarf" "clang -gdwarf-4" \
        "clang -gdwarf-5 -fuse-ld=lld -ffunction-sections -Wl,--gc-sections"; do
        [[ $variant != *-static* ]] || has_perf || stops_threads || continue
        echo "$variant"
        # shellcheck disable=SC2086
        CC=${variant%% *} build app burn.c ${variant#* }
        profile auto -- ./app 0.2
        check "hot(\"work\") | .lines[0].line == $line and .callers[0].name == \"main\"
               and any(.source[0].lines[]; .line == $line and .share > 0.9 and (.text | contains(\"the hot line\")))"
    done
}

@test "code that the linker discarded lends its lines to none" {
    {
        echo 'volatile int sink; void unused(void) {'
        seq -f 'sink = %g;' 3000
        echo '}'
        cat "$PROGRAMS/burn.c"
    } >both.c
    for compiler in gcc clang; do
        $compiler -O2 -g -I"$PROGRAMS" -ffunction-sections -Wl,--gc-sections both.c -o app
        profile auto -- ./app
        check "hot(\"work\").lines | all(.line > 3002) and .[0].line == $((3002 + $(line_of burn.c "the hot line")))"
    done
}

@test "the timer samples a static binary; without ptrace, that keeps its rusage and the run says why" {
    build app burn.c -static
    build refuse_perf refuse_perf.c
    if stops_threads; then
        profile timer -- ./app
        check 'hot("work").callers[0].name == "main" and .degradations == []'
    fi
    ./refuse_perf --and-ptrace firn run -o refused --sampler timer -- ./app 2>summary
    analyse refused
    check '.sampling.method == "none" and degraded("sampling-unavailable") and .hotspots == []'
    check '(.run | .wall_seconds as $wall | .cpu_seconds.value | between(0.3; $wall + 0.01)) and part("compute").seconds.value == null'
    contains "$(sed '/^$/q' summary)" statically
}

@test "stripped code is module and offset, one hotspot for each function" {
    build app split.c -rdynamic
    local alpha
    alpha=$(nm app | awk '$3 == "alpha" { sub(/^0+/, "", $1); print $1 }')
    strip app
    profile auto -- ./app
    check ".hotspots[0] | .name == \"app+0x$alpha\" and .resolution == \"unresolved\" and .share.quality == \"measured\""
    check '[.hotspots[] | select(.module == "app")] | length == 3'
    check 'gap("has no name")'
}

@test "generated code is a labelled bucket, or has the names of its perf map" {
    build app shapes.c
    for sampler in $(samplers); do
        profile "$sampler" -- ./app generated
        check '.hotspots[0].name == "[generated code]"'
        profile "$sampler" -- ./app generated "py::loop of mine" >map
        rm "$(<map)"
        check '.hotspots[0].name == "py::loop of mine"'
    done
}

@test "namesakes stay apart and show their files" {
    for side in one two; do
        printf '#include "burn.h"\nAPART static void twin(double s) { BURN(s); }\nvoid %s(double s) { twin(s); }\n' $side >$side.c
    done
    echo 'void one(double), two(double); int main(void) { one(0.4); two(0.2); }' >main.c
    gcc -O2 -g -I"$PROGRAMS" one.c two.c main.c -o app
    profile auto -- ./app
    check '[.hotspots[:2][].label] == ["twin (one.c:2)", "twin (two.c:2)"]'
    check '.hotspots[0].id != .hotspots[1].id'
    grep -qF 'twin (two.c:2)' <(full_summary)
    gcc -O2 -I"$PROGRAMS" one.c two.c main.c -o app
    profile auto -- ./app
    check '[.hotspots[:2][].label] == ["twin (one.c)", "twin (two.c)"]'
}

@test "recursion counts once, and deep or huge frames cut the stack but not the leaf" {
    build app shapes.c -fomit-frame-pointer
    for sampler in $(samplers); do
        profile "$sampler" -- ./app recursion 20
        check 'hot("recurse") | .share.value as $own | .inclusive_share.value | between($own - 1e-9; 1)'
        check '(.sampling.cut_stacks | at_most(1)) and .call_tree[0].share == 1 and all(.call_tree[].share; at_most(1))'
        profile "$sampler" -- ./app recursion 5000
        check 'hottest | .name == "recurse" and .inclusive_share.quality == "estimated"'
        check 'descends("recurse"; "[stack cut]") and gap("lack their outer callers")'
        profile "$sampler" -- ./app huge-frame
        check 'hot("first").callers[0].name == "huge_frame" and descends("first"; "[stack cut]")'
    done
}

@test "stacks pass through realigned frames, calls that never return, and signal handlers" {
    build app shapes.c
    for sampler in $(samplers); do
        for row in "realigned realigned_frame" "last-call last_call" "handler interrupted"; do
            profile "$sampler" -- ./app "${row% *}"
            check "descends(\"first\"; \"${row#* }\", \"main\")"
            check '.sampling.cut_stacks | at_most(1)'
        done
    done
}

@test "a stack that ends in the dynamic loader's entry is whole" {
    printf '#include "burn.h"\n__attribute__((constructor)) APART void set_up(void) { BURN(0.25); }' |
        gcc -O2 -shared -fPIC -I"$PROGRAMS" -x c - -o libslow.so
    echo 'int main(void) {}' | gcc -x c - -x none -Wl,--no-as-needed ./libslow.so -o app
    profile auto -- ./app
    # shellcheck disable=SC2016
    check '.call_tree as $tree | $tree[] | select(.name == "set_up") | $tree[.parent].module | startswith("ld-")'
    check '.sampling.cut_stacks | at_most(1)'
}

@test "a job that mostly sleeps shows wall, CPU and waiting time apart" {
    build app burn.c
    for sampler in $(samplers); do
        profile "$sampler" -- sh -c 'sleep 1; ./app 0.2'
        check '.run | .wall_seconds as $wall | .cpu_seconds.value | between(0.2; $wall - 0.9)'
        check 'part("off_cpu").seconds.value > 0.9 and own_findings[0].kind == "off-cpu"'
    done
}

@test "lost samples are counted, and the shares become estimates" {
    need_perf
    build app burn.c
    profile perf --frequency 20000 -- sh -c 'pkill -STOP -P $PPID firn-agent; ./app 2; pkill -CONT -P $PPID firn-agent'
    check 'degraded("samples-lost") and .sampling.lost > 1000'
    check 'hot("work") | .share.quality == "estimated" and (.share.reason | contains("lost")) and (.share_interval[0] | at_most(0.7))'
    grep -q '% lost' <(summary_text)
}

@test "time that is spread over many small functions is given to their module" {
    {
        echo '#include "burn.h"'
        seq -f 'APART static void f%g(void) { BURN(0.005); }' 100
        echo "int main(void) { $(seq -f 'f%g();' 100) }"
    } | gcc -O2 -I"$PROGRAMS" -x c - -o flat
    profile auto -- ./flat
    check '[.hotspots[].name] - ["[kernel]"] == [] and .costs[0].name == "flat" and any(.findings[]; .kind == "library")'
}

@test "time in the linker's stubs is named, and not blamed on stripping" {
    echo 'void nothing(void) {}' | gcc -O2 -shared -fPIC -x c - -o libnothing.so
    for flags in '' '-fcf-protection -Wl,-z,now,-z,ibtplt'; do
        # shellcheck disable=SC2086
        printf '#include "burn.h"\nvoid nothing(void);\nint main(void) { FOR_CPU_SECONDS (1) for (int i = 0; i < 99999; i++) nothing(); }' |
            gcc -O2 -g $flags -I"$PROGRAMS" -x c - -x none ./libnothing.so -o app
        profile auto -- ./app
        check 'any(.call_tree[]; .name == "[PLT]") and all(.call_tree[]; .name | startswith("app+") | not)'
        run ! grep -q stripped summary
    done
}

# calls_in TABLES: "function line callee" for each location that has a callee.
calls_in() {
    python3 - "$1" <<'EOF'
import csv, sys
def rows(table): return list(csv.DictReader(open(f"{sys.argv[1]}/{table}.csv")))
functions, lines = rows("functions"), {row["location"]: row["line"] for row in rows("scopes")}
for row in rows("locations"):
    if row["callee"]:
        print(functions[int(row["function"])]["name"], lines.get(row["id"], "none"), row["callee"])
EOF
}

@test "a function that ends in a jump to a library is in the stack, at the line of that jump" {
    [[ $(uname -m) == x86_64 ]] || skip "only x86-64 is decoded"
    local compiler flags
    for variant in gcc clang 'gcc -fno-plt' 'gcc -fcf-protection -Wl,-z,now,-z,ibtplt' 'gcc -fno-pie -no-pie'; do
        read -r compiler flags <<<"$variant"
        # shellcheck disable=SC2086
        CC=$compiler build app tail_calls.c -U_FORTIFY_SOURCE $flags
        profile auto -- ./app
        check 'any(.costs[]; .name == "wipe" and .activity == "copying and clearing memory")'
        check 'descends("wipe"; "relay") and descends("relay"; "main")'
        rm -rf tables
        firn export run --format csv -o tables
        calls_in tables >calls
        grep -x "wipe $(line_of tail_calls.c 'in wipe') memset" calls
        grep -x "search_either none memrchr" calls
        # The names inside libc decide between two imports, and only its debug file has them.
        if [[ $(ask 'any(.call_tree[]; .name | contains("memchr"))') == true ]]; then
            grep -x "search_or_print $(line_of tail_calls.c 'in search_or_print') memchr" calls
        fi
        grep -x "compare $(line_of tail_calls.c 'in compare') memcmp" calls
        lacks "$(<calls)" fgets
    done
}

@test "in a libc without its debug file, memset and memcmp are known by the calls that lead to them" {
    [[ $(uname -m) == x86_64 ]] || skip "only x86-64 is decoded"
    need_namespaces
    build app tail_calls.c -U_FORTIFY_SOURCE
    unshare -rm sh -c '[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug; firn run -q -o run -- ./app'
    analyse run
    check 'any(.costs[]; .name == "wipe" and .activity == "copying and clearing memory")'
    check 'any(.costs[]; .name == "compare" and .activity == "comparing and searching strings")'
}

@test "a run too short to sample gives a report that says so, and no ranking" {
    for sampler in $(samplers); do
        profile "$sampler" --strict -- true
        check '.hotspots == [] and .findings == [] and .call_tree == [] and gap("too short")'
        [[ -s run/report.html ]]
    done
}
