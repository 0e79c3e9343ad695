# firn import and firn report, beside unpacking the same files.
# shellcheck disable=SC2154 # bench/run sets root and firn

import_and_report() {
    "$firn" import -o run "$1" && "$firn" report run
}

# importing_of NAME DIRECTORY
importing_of() {
    for _ in {1..9}; do
        rm -rf run
        timed ours import_and_report "$2"
        timed theirs gzip -dc "$2"/*.gz
    done
    compare_medians "import and report, $1" 3 "gzip -dc"
}

importing() {
    local cases=$root/../shared/cases/kineto name megabytes
    "$root/tests/tools/make_kineto.py" generated --gzip --ranks 2 --steps 40 --layers 430 >/dev/null
    for name in ddp-8xA100-rank3 legacy-2021-resnet50 b200-rank0of8 resnet-2xA100-rank0 dlrm-8xV100; do
        if [[ -d $cases/$name ]]; then importing_of "${name%%-*}" "$cases/$name"; else echo "skipped: the public trace $name"; fi
    done
    importing_of generated generated
    rm -rf run
    megabytes=$(calc "$(gzip -dc generated/*.gz | wc -c) / 1e6")
    /usr/bin/time -f %M -a -o peaks "$firn" import -q -o run generated
    /usr/bin/time -f %M -a -o peaks "$firn" report run >/dev/null
    verdict "MiB to import and report" "$megabytes MB of JSON" "$(calc "$(sort -n peaks | tail -1) / 1024")" 100
}
