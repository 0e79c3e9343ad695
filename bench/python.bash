# What profiling Python costs, beside py-spy.
# shellcheck disable=SC2154 # bench/run sets root and firn

pythons=${FIRN_PYTHONS:-$root/build/pythons}/torch/bin

has_pythons() {
    [[ -x $pythons/py-spy ]] || { echo "skipped: ${FUNCNAME[1]}, as scripts/pythons has not installed PyTorch and py-spy" && false; }
}

# python_loss COMMAND...: the share of its time that a Python loop loses under it. py-spy may hang, or fail after the end.
python_loss() {
    rm -f lost
    "$@" "$pythons/python" "$root/bench/gaps.py" 4 lost >/dev/null 2>&1 || true
    cat lost
}

python_overhead() {
    has_pythons || return 0
    local bare rate sampler
    for _ in {1..9}; do
        bare=$(python_loss env)
        for sampler in perf timer; do
            calc "100 * ($(python_loss with_firn --sampler $sampler --) - $bare)" >>"python-$sampler"
        done
        for rate in 100 500; do
            calc "100 * ($(python_loss timeout -s KILL 60 "$pythons/py-spy" record --native -r $rate -f raw -o spied --) - $bare)" >>"spy-$rate"
            for sampler in perf timer; do
                calc "100 * ($(python_loss with_firn --sampler $sampler --frequency $rate --) - $bare)" >>"python-$sampler-$rate"
            done
        done
    done
    local ours theirs
    for sampler in perf timer; do
        verdict "% of a Python thread, $sampler" "by default" "$(median <"python-$sampler")" 3
        for rate in 100 500; do
            ours=$(median <"python-$sampler-$rate") theirs=$(median <"spy-$rate")
            verdict "  at $rate Hz, over py-spy --native" "firn $ours%, py-spy $theirs%" "$(calc "$ours / $theirs")" 1
        done
    done
}

pytorch_reporting() {
    has_pythons || return 0
    # shellcheck disable=SC2016
    local stamped=(bash -c '"$@"; echo $EPOCHREALTIME >ended' - "$pythons/python" "$root/tests/programs/train.py" --steps 200)
    for _ in {1..5}; do
        with_firn -- "${stamped[@]}"
        since "$(<ended)" >>after-pytorch
    done
    verdict "s from PyTorch's exit to the report" "$("$firn" report --json run | jq .sampling.samples) samples" "$(median <after-pytorch)" 1
}
