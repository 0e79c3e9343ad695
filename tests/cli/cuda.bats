#!/usr/bin/env bats
# firn run --gpu, on stand-ins for CUDA, NCCL and CUPTI that are built with NVIDIA's headers.
# shellcheck disable=SC2016

load helpers
load hardware
CUDA=${FIRN_CUDA:-$ROOT/build/cuda}

# stand_ins VERSION: the libraries in ./cuda, and ./job, which does not link CUPTI.
stand_ins() {
    HEADERS=$(echo "$CUDA/$1"/targets/*/include)
    [[ -e $HEADERS/cupti.h ]] || skip "the headers of CUDA $1 are not installed (scripts/cuda-headers)"
    local major=${1%.*} shared=(-shared -fPIC -I "$HEADERS")
    CUPTI=cuda/libcupti.so.$major
    LINKED=(-I "$HEADERS" "cuda/libcudart.so.$major" cuda/libnccl.so.2 "-Wl,-rpath,$WORK/cuda")
    mkdir -p cuda
    build "$CUPTI" stand_in_cupti.c "${shared[@]}" "-Wl,-soname,${CUPTI#*/}"
    build "cuda/libcudart.so.$major" stand_in_cuda.c "${shared[@]}" "-DCUPTI_NAME=\"${CUPTI#*/}\"" "-Wl,-soname,libcudart.so.$major"
    build cuda/libnccl.so.2 stand_in_cuda.c "${shared[@]}" -DAS_NCCL -Wl,-soname,libnccl.so.2
    build job cuda_job.c "${LINKED[@]}"
}

# The job's kernels and copies of so many steps, with their exact times.
has_steps() {
    check "[.gpu.kernels[] | [.name, .kind, .count / $1, (.seconds.value * 1e6 / $1 | round), .bytes]] == [
        [\"void gemm<float>(float*, int)\", \"compute\", 3, 300, null],
        [\"Memcpy HtoD (Pinned -> Device)\", \"copy\", 1, 50, 500000 * $1],
        [\"triton_poi_fused_all_reduce_0\", \"compute\", 1, 10, null],
        [\"Memcpy PtoP (Device -> Device)\", \"copy\", 1, 3, 30000 * $1],
        [\"Memset (Device)\", \"copy\", 1, 2, 20000 * $1]]"
}

degraded() {
    check "[.degradations[] | select(.name | startswith(\"gpu\"))] | any(.name == \"$1\" and (.reason | contains(\"$2\")))"
}

@test "every kernel and copy is recorded with its launch, with the records of CUDA 12 and 13" {
    for version in 12.2 12.9 13.2; do
        stand_ins $version
        profile auto --gpu -- ./job fork 20
        has_steps 20
        check 'undegraded and (.gpu.ranks[0] | (.compute_seconds.value | is(0.0062)) and .idle_seconds.quality == "measured")'
        firn export run --format csv -o "tables$version"
        is "$(grep ,call, "tables$version/activity_names.csv" | cut -d, -f3 | sort | xargs)" \
            "cuLaunchKernelEx cudaDeviceSynchronize cudaLaunchKernel cudaMemcpyAsync cudaMemcpyPeerAsync cudaMemsetAsync"
        is "$(awk -F, 'NR > 1 && $5 >= 0' "tables$version/activities.csv" | wc -l)" 140
    done
}

@test "it is off by default, and an ordinary user without perf events gets the same" {
    stand_ins 13.2
    profile auto -- ./job steps
    check '.gpu == null and undegraded'
    echo 'gpu.enabled = true' >>settings/firn.toml
    profile auto --no-gpu -- ./job steps
    check '.gpu == null'
    build refuse refuse_perf.c
    as_user ./refuse firn run -o own -- ./job steps
    analyse own
    has_steps 10
}

@test "the job card has the kernels, under the sensors' number of the GPU" {
    stand_ins 12.9
    nvidia 2
    profile auto --gpu -- ./job pause 15
    check '.job_card.stats.kernels | .num_kernels == 2 and .total_dispatches == 60 and .total_duration_ns == 4650000 and
        .dropped_dispatches == 0 and (.top[0] | .kernel == "void gemm<float>(float*, int)" and .mean_duration_ns == 100000)'
    check '.gpu.mean.idle_causes.host > 1.3 and finding("host-bound").expected_gain_seconds.high > 1.3'
    firn export run --format csv -o tables
    is "$(grep omnistat_kernel tables/sensors.csv | grep -o 'gpu=""[0-9]' | sort -u)" 'gpu=""1'
}

@test "records that CUPTI drops are counted, and its buffers stay bounded" {
    stand_ins 13.2
    CUPTI_KEEPS=1 profile auto --gpu -- ./job burst 200000 >out
    local dropped
    dropped=$(awk '{ sum += $2 } END { print sum }' out)
    ((dropped > 100000))
    degraded gpu-trace-incomplete "records were dropped"
    check ".job_card.stats.kernels | .dropped_dispatches == $dropped and (.total_dispatches * 2 + $dropped - 400000 | fabs) < 50"
    check '.gpu.kernels[0].seconds.quality == "estimated" and .run.peak_rss_bytes < 70e6'
}

@test "an older CUPTI, which cannot be refused a buffer, is paused instead" {
    stand_ins 12.2
    CUPTI_KEEPS=1 profile auto --gpu -- ./job bursts 600000
    degraded gpu-trace-incomplete "paused"
    check '(.job_card.stats.kernels.total_dispatches | between(100000; 400000)) and .gpu.kernels[0].seconds.quality == "estimated"'
}

@test "a process that ends without its exit handlers keeps all but its last second" {
    stand_ins 13.2
    exits 3 profile auto --gpu -- ./job vanish
    has_steps 10
    degraded gpu-trace-incomplete "exit handlers"
}

@test "a full timeline ends, and the job card goes on counting" {
    stand_ins 12.9
    echo 'gpu.max_records = 1000' >>settings/firn.toml
    profile auto --gpu -- ./job burst 50000
    degraded gpu-trace-incomplete gpu.max_records
    check '.job_card.stats.kernels.total_dispatches == 50000 and .gpu.kernels[0].count >= 400 and .gpu.kernels[0].count <= 1000'
    profile auto --gpu --delay 0.55 -- ./job pause 12
    check '.gpu.kernels[0].count | . > 0 and . < 36'
}

@test "firn stands back when the program profiles itself, which then sees what it sees alone" {
    stand_ins 13.2
    build profiler cuda_job.c -DPROFILES "$CUPTI" "${LINKED[@]}"
    local alone="8 kernels, 0 others, 0 strange buffers, thread ids 0"
    is "$(./profiler profile 3)" "$alone"
    is "$(profile auto --gpu -- ./profiler profile 3)" "$alone"
    has_steps 3
    degraded gpu-trace-incomplete "stood back from then on"
    is "$(profile auto --gpu -- ./profiler profile 0)" "$alone"
    check '.gpu == null'
    degraded gpu-trace-unavailable "profiler of its own"
}

@test "what keeps firn from tracing is named, and the program runs as ever" {
    stand_ins 12.9
    CUPTI_ERROR=35 profile auto --gpu -- ./job steps
    degraded gpu-trace-unavailable "error 35"
    CUPTI_VERSION=140000 profile auto --gpu -- ./job steps
    degraded gpu-trace-unavailable "version 140000"
    profile auto --gpu -- true
    degraded gpu-trace-unavailable "no process started CUDA"
    is "$(CUDA_INJECTION64_PATH=/theirs.so firn run -q --gpu -o other -- printenv CUDA_INJECTION64_PATH)" /theirs.so
    rm "$CUPTI"
    CUDA_HOME=/nowhere profile auto --gpu -- ./job steps
    degraded gpu-trace-unavailable "no libcupti.so"
}

@test "NVIDIA's own CUPTI loads, and without a GPU leaves the program alone" {
    [[ ! -e /dev/nvidiactl ]] || skip "there is a GPU"
    # Without a driver, that of CUDA 13.2 crashes in its first call, whoever makes it.
    for version in 12.2 12.9; do
        rm -rf cuda
        stand_ins $version
        cp "$HEADERS/../lib/${CUPTI#*/}" "$CUPTI"
        profile auto --gpu -- ./job steps >out
        degraded gpu-trace-unavailable "CUPTI refuses"
        [[ ! -s out ]]
    done
}

@test "NCCL's calls give each collective its size and its late rank, in a library that is loaded out of sight" {
    stand_ins 13.2
    build libjob.so cuda_job.c -shared -fPIC "${LINKED[@]}"
    build loader cuda_job.c -DLOADER
    profile auto --gpu -- mpirun.openmpi -n 2 ./loader communicate 5
    check '[.gpu.collectives[] | [.name, .count, .bytes, (.transfer_seconds.value | near(0.001; 2e-5))]] ==
        [["AllReduce", 5, 4000000, true], ["ReduceScatter", 5, 2000, true], ["AllToAll", 5, 1024, true], ["Broadcast", 5, 100, true]]'
    check '.gpu.collectives[0] | .late_rank == 1 and .wait_seconds.value > 0.15 and (.bus_bandwidth.value | near(2e10; 4e8))'
    check '.balance.busiest_rank == 1 and any(.findings[]; .text | test("[Rr]ank 1 (holds|is late)"))'
    firn simulate run -o slow --bandwidth 40MB/s --json >report.json
    check '.collectives[0] | .type == "AllReduce" and (.mean_seconds | near(0.1; 0.001))'
}
