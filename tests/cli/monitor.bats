#!/usr/bin/env bats
# `firn monitor` and --push-url, with real Prometheus and VictoriaMetrics.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2153

load helpers
load hardware
load servers
load monitoring
load cluster

scrape_has() {
    get "$ADDRESS/metrics" >page && grep -Eq "$1" page
}

# hold [VARIABLE=VALUE...]: a process with them, which is $! and lasts as long as the test.
hold() {
    env "$@" sleep 100 3>&- &
    HOLDERS+=($!)
    disown
}

# gpus_of JOB
gpus_of() {
    wait_for scrape_has "^firn_job_info.*jobid=\"$1\""
    grep -oP "jobid=\"$1\",gpu=\"\K\w+" page | sort | paste -sd,
}

# traffic DIRECTION: each device that counts, with its bytes.
traffic() {
    sed -nE "s/^firn_network_$1_bytes_total.*device=\"([^\"]*)\".* /\1=/p" page | LC_ALL=C sort | xargs
}

# stop SIGNAL PROCESS
stop() {
    kill "-$1" "$2"
    wait_for sh -c "! grep -qs '^State:.[^Z]' /proc/$2/status"
    mapfile -t HOLDERS < <(printf '%s\n' "${HOLDERS[@]}" | grep -vx "$2")
}

# has_all_of RUN: VictoriaMetrics has as many of its samples as own.json. Their times go into report.json.
has_all_of() {
    get "$VICTORIA/internal/force_flush"
    firn inspect --run "$1" timeseries --metric firn_memory_held_bytes >own.json
    firn inspect --tsdb-url "$VICTORIA" job "$1" timeseries --metric firn_memory_held_bytes | jq '.series[0].timestamps | map(tonumber)' >report.json
    check 'length > 0 and length == ($own[0].series[0].timestamps | length)' --slurpfile own own.json
}

@test "promtool accepts the endpoint, with every kind of metric and a hostile job" {
    amd
    nvidia 1
    put root/sys/cray/pm_counters energy=1 cpu_energy=1 memory_energy=1 accel0_energy=1
    start_monitor --push-url "127.0.0.1:$(free_port)"
    SLURM_JOB_ID=$'7"} 1\n\xff' SLURM_JOB_GPUS=1 sh -c 'firn annotate "a b"; firn annotate --fom x=2; exec sleep 100' 3>&- &
    HOLDERS+=($!)
    disown
    wait_for scrape_has '^firn_figure_of_merit.*name="x"} 2$'
    "$SERVER_BIN/promtool" check metrics <page
    grep -q '^firn_job_info.*gpu="amd1"' page
    grep -q '^firn_gpu_pcie_replays_total.*gpu="amd1"} 3$' page
    (($(grep -c '^# TYPE firn_' page) == 31))
    [[ $(curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "$ADDRESS/other") == 404 ]]
    run firn monitor --listen "$ADDRESS"
    ((status == 1))
    contains "$output" "cannot listen on '$ADDRESS': Address already in use"
}

@test "a job's first deed is marked, however often the monitor is scraped" {
    start_monitor
    curl -s --noproxy '*' "$ADDRESS/metrics?[1-1000000]" >/dev/null 3>&- &
    HOLDERS+=($!)
    disown
    for job in 1 2 3 4 5; do
        SLURM_JOB_ID=$job sh -c 'firn annotate --fom x=2; exec sleep 100' 3>&- &
        HOLDERS+=($!)
        disown
        wait_for scrape_has "^firn_figure_of_merit.*jobid=\"$job\",name=\"x\"} 2$"
    done
}

@test "so is that of a process which was long in sight before an exec made it a job's" {
    start_monitor
    mkfifo gate
    sh -c 'read -r _ <gate; SLURM_JOB_ID=8 exec sh -c "firn annotate --fom x=2; exec sleep 100"' 3>&- &
    HOLDERS+=($!)
    disown
    get "$ADDRESS/metrics?[1-300]" >/dev/null
    echo >gate
    wait_for scrape_has '^firn_figure_of_merit.*jobid="8",name="x"} 2$'
}

@test "jobs of Flux and PBS are labelled, for an ordinary user's monitor too, and end with their processes" {
    touch going
    as_user env FLUX_JOB_ID=ƒ2abc SLURM_JOB_ID=9 sh -c 'while [ -e going ]; do sleep 0.2; done' 3>&- &
    as_user env PBS_JOBID=12.head PBS_QUEUE=gpu sh -c 'while [ -e going ]; do sleep 0.2; done' 3>&- &
    ((EUID != 0)) || AS="setpriv --reuid=65534 --regid=65534 --clear-groups"
    start_monitor
    wait_for scrape_has 'jobid="12.head",user="[a-z]+",partition="gpu"'
    wait_for scrape_has 'jobid="ƒ2abc"'
    rm going
    wait_for eval 'scrape_has . && ! grep -Eq "12.head|2abc" page'
}

@test "a job inside a Flux batch job goes by the batch job's ID" {
    local inner=(FLUX_JOB_ID=ƒinner FLUX_JOB_ID_PATH=/ƒouter/ƒmiddle/ƒinner FLUX_JOB_NNODES=1)
    hold "${inner[@]}"
    hold FLUX_JOB_ID=ƒouter FLUX_JOB_ID_PATH=/ƒouter FLUX_JOB_NNODES=4
    start_monitor
    wait_for scrape_has 'jobid="ƒouter",user="[a-z]+",nodes="4"'
    env "${inner[@]}" firn run -q -o run -- firn annotate solve
    wait_for scrape_has 'jobid="ƒouter",marker="solve"'
    is "$(grep -c '^firn_job_info.*ƒ\(inner\|outer\)' page)" 1
    is "$(firn inspect --run run info | jq -r .jobid)" ƒouter
}

@test "other users' jobs are found by their cgroups, even where Slurm names those by SLUIDs" {
    ((EUID == 0)) || skip "only root can start another user's process"
    replace_sys
    local scope=/system.slice/slurmstepd.scope other=(setpriv --reuid=1 --regid=1 --clear-groups)
    in_cgroup() {
        hold "${@:2}"
        put root/proc/$! "cgroup=0::$scope/$1"
        wait_for grep -qx sleep /proc/$!/comm
    }
    in_cgroup job_7001/step_0/user/task_0 "${other[@]}"
    in_cgroup job_7001/step_0/slurm
    in_cgroup sEKNKTV3WPV500/step_batch/user/task_0 "${other[@]}"
    in_cgroup sEKNKTV3WPV500/step_batch/slurm
    put root/proc/$! 'cmdline=slurmstepd: [7002.batch]\0'
    put root/sys/fs/cgroup$scope/sEKNKTV3WPV500/step_batch/slurm "cgroup.procs=1\n$!"
    AS="setpriv --reuid=65534 --regid=65534 --clear-groups" start_monitor
    wait_for scrape_has 'jobid="700'
    is "$(grep -o 'jobid="700[^}]*' page | sort | xargs)" "jobid=7001,user=$(id -nu 1) jobid=7002,user=$(id -nu 1)"
}

@test "AMD's visible devices follow the compute driver's order, and Slurm's GPUs that of the bus" {
    amd_in_disorder
    local job=7100 case cases=(
        '1 ROCR_VISIBLE_DEVICES=0'
        '0,2 ROCR_VISIBLE_DEVICES=2,3'
        '2 ROCR_VISIBLE_DEVICES=GPU-FEDCBA9876543211'
        '1 ROCR_VISIBLE_DEVICES=0,-1,3'
        '0 HIP_VISIBLE_DEVICES=3 CUDA_VISIBLE_DEVICES=0'
        '1 ROCR_VISIBLE_DEVICES=3,0 HIP_VISIBLE_DEVICES=1'
        '0 ROCR_VISIBLE_DEVICES=3,0 CUDA_VISIBLE_DEVICES=0'
        '2 ROCR_VISIBLE_DEVICES=0 SLURM_JOB_GPUS=2'
    )
    start_monitor
    wait_for scrape_has '^firn_gpu_up'
    for case in "${cases[@]}"; do
        # shellcheck disable=SC2086
        hold SLURM_JOB_ID=$((++job)) ${case#* }
        is "$(gpus_of $job) ${case#* }" "$case"
    done
    hold SLURM_JOB_ID=7200
    put root/sys/class/kfd/kfd/proc/$! vram_4010=4096
    wait_for scrape_has 'jobid="7200",gpu="2"'
    put root/dev/dri renderD136= # a container with one card
    wait_for scrape_has 'jobid="7101",gpu="0"'
    rm -r root/sys/class/kfd
    wait_for scrape_has 'jobid="7102",gpu="2"'
}

@test "each byte counts once, whatever the card and whatever is stacked on it" {
    replace_sys
    local net=root/sys/class/net rdma=root/sys/class/infiniband
    interfaces() {
        put root/proc/net "dev=Inter-|\n face |bytes$(printf '\\n%s: 1 0 0 0 0 0 0 0 2' "$@")"
    }
    interfaces lo bond0 bond0.7 ibft0 fabric0 hsn0 eth0v0 eth0r0 synthetic0 fast0
    mkdir -p $net/{ibft0,fabric0,eth0v0,eth0r0,synthetic0,fast0,fast0/master}/device root/sys/class/cxi/cxi1/device/physfn
    put $net/fabric0 type=32
    put $net/eth0r0 phys_port_name=pf0vf0
    for card in $net/hsn0 root/sys/class/cxi/cxi{0,1}; do
        put "$card/device/telemetry" hni_sts_rx_ok_octets=70@1700000000.5 hni_sts_tx_ok_octets=71@1700000000.5
    done
    for port in {mlx5_0,bnxt_re0,rxe0}/ports/1; do
        put "$rdma/$port/counters" port_rcv_data=10 port_xmit_data=11
    done
    put $rdma/rxe0 parent=ibft0
    put $rdma/mlx5_0/ports/1/hw_counters out_of_buffer=9
    put $rdma/bnxt_re0/ports/1/hw_counters rx_bytes=41 tx_bytes=45
    put $rdma/efa_0/ports/1/hw_counters rx_bytes=20 tx_bytes=21 rdma_read_bytes=9
    put $rdma/ionic_0/ports/1/hw_counters rx_rdma_ucast_bytes=30 rx_rdma_mcast_bytes=2 tx_rdma_ucast_bytes=33
    put $rdma/irdma0/ports/1/hw_counters ip4InOctets=50 ip6InOctets=5 ip4OutOctets=60 ip6OutOctets=6
    start_monitor
    wait_for eval 'scrape_has mlx5_0 && grep -q cxi0 page && grep -q ibft0 page'
    is "$(traffic receive)" "bnxt_re0=41 cxi0=70 efa_0=20 eth0v0=1 ibft0=1 ionic_0=32 irdma0=55 mlx5_0=40 synthetic0=1"
    is "$(traffic transmit)" "bnxt_re0=45 cxi0=71 efa_0=21 eth0v0=2 ibft0=2 ionic_0=33 irdma0=66 mlx5_0=44 synthetic0=2"
    interfaces bond0 hsn0
    wait_for eval 'scrape_has cxi0 && ! grep -q ibft0 page'
    lacks "$(traffic receive)" bond0
    interfaces veth0
    wait_for scrape_has veth0
}

@test "a failed row remapping and PCIe replays are exported, where the driver knows of them" {
    nvidia 3
    put gpus/1 remap_failed=1 replays=12
    rm gpus/2/{remap_failed,replays}
    start_monitor
    wait_for scrape_has '^firn_gpu_up'
    is "$(sed -nE 's/^firn_gpu_(row_remap_failed|pcie_replays_total).*gpu="(.)"\}/\2/p' page | paste -sd,)" "0 0,1 1,0 0,1 12"
}

@test "a driver that is loaded after the monitor has started is found" {
    nvidia 1
    local zone=root/sys/class/powercap/intel-rapl:0
    put gpus/0 init=!9
    put $zone name=package-0 max_energy_range_uj=100000000 energy_uj=
    start_monitor
    wait_for scrape_has '^firn_memory'
    lacks "$(<page)" $'\nfirn_gpu_up'
    put gpus/0 init=0
    put $zone energy_uj=7000000
    wait_for scrape_has '^firn_gpu_up.* 1'
    wait_for scrape_has '^firn_cpu_energy.* 7$'
    (($(grep -c '^firn_cpu_energy' page) == 1))
}

@test "a job of real Slurm is labelled, and marks its phase without a run" {
    start_slurm
    AS="nsenter -t $HOLDER -n -u -m -r -p -w$WORK" start_monitor
    srun sh -c "firn annotate solve; curl -s --noproxy '*' $ADDRESS/metrics" >page
    grep -q '^firn_job_info{hostname="localhost",jobid="1",user="root",partition="all",nodes="1"} 1' page
    grep -q '^firn_annotation_info.*jobid="1",marker="solve"} 1' page
}

@test "scraped and pushed, a job comes back with the figures of its own run" {
    monitor_job "sleep 0.6"
    for url in "$PROMETHEUS" "$VICTORIA"; do
        firn inspect --tsdb-url "$url" job 4242 report >report.json
        check '[., $own[0]] | map([(.overview | .hosts, .num_gpus, .gpu_type, .annotations, .figure_of_merit[0].last),
            row("Accelerator energy").total, row("Power").mean, (.health.health.indicators | map(del(.time, .text)))]) | .[0] == .[1] and .[0][5] == 900' --slurpfile own own.json
        check 'row("Utilization") | .min == 50 and .max == 90'
        check 'row("CPU utilization", "Memory available").n > 0'
    done
}

@test "each query of the installed dashboard finds the job, and nothing that is not the job's" {
    replace_sys
    mkdir -p root/sys/block/sda
    put root/proc 'diskstats= 8 0 sda 1 0 1 0 1 0 1 0'
    put root/proc/net 'dev=eth0: 1 0 0 0 0 0 0 0 1'
    monitor_job true
    "$ROOT/scripts/install" "" "$WORK/installed"
    dashboard() {
        /usr/bin/python3 "$ROOT/tests/tools/ask_dashboard.py" installed/share/firn/grafana-dashboard.json "$PROMETHEUS" "$@" >report.json
    }
    dashboard job=4242 'node=.+'
    check '(.variables.job | index("4242")) and .variables.node == [$host]' --arg host "$(uname -n)"
    check '.queries[] | length > 0 and all(.[]; .metric.gpu != "1")'
    check '[.queries["Nodes A", "GPUs A", "Mean power of all GPUs A", "GPUs lost A"] | [.[].values[][1] | tonumber] | unique] == [[1], [1], [300], [0]]'
    dashboard job=4243 'node=.+'
    check '.queries[] == []'
    dashboard job=4242 node=elsewhere
    check '.queries[] == []'
}

@test "no pushed sample is lost while the server stops and starts again, even by SIGKILL" {
    start_victoria victoria
    local server=${SERVER_PIDS[0]}
    keep_servers
    firn run -o run --interval 0.2 --push-url "$VICTORIA" -- sh -c 'until [ -e enough ]; do sleep 0.1; done' 3>&- &
    local job=$!
    for signal in TERM KILL; do
        sleep 1.5
        stop $signal "$server"
        sleep 1.5
        start_victoria victoria "${VICTORIA##*:}"
        server=${SERVER_PIDS[0]}
        HOLDERS+=("$server") SERVER_PIDS=()
        disown "$server"
    done
    touch enough
    wait $job
    wait_for has_all_of run
    check 'length > 30 and ([., $own[0].series[0].timestamps] | transpose | all(.[0] - (.[1] | tonumber) | near(0; 0.002)))' --slurpfile own own.json
    analyse run
    check 'degraded("push-failed") | not'
}

@test "nor when it is killed and back between two pushes" {
    start_victoria victoria
    local server=${SERVER_PIDS[0]}
    keep_servers
    firn run -o run --interval 0.2 --push-url "$VICTORIA" -- sh -c 'until [ -e enough ]; do sleep 0.1; done' 3>&- &
    local job=$!
    sleep 1.5
    pkill -STOP -P $job firn-sensors
    stop KILL "$server"
    start_victoria victoria "${VICTORIA##*:}"
    HOLDERS+=("${SERVER_PIDS[0]}") SERVER_PIDS=()
    disown "${HOLDERS[-1]}"
    pkill -CONT -P $job firn-sensors
    touch enough
    wait $job
    wait_for has_all_of run
}

@test "the monitor's buffer is bounded: the oldest samples give way, and are counted" {
    local port
    port=$(free_port)
    printf '[sensors]\npush_buffer_mib = 0.01\n' >>settings/firn.toml
    start_monitor --push-url "127.0.0.1:$port" --interval 0.1
    wait_for scrape_has '^firn_push_dropped_samples_total.* [1-9]'
    start_victoria victoria "$port"
    keep_servers
    wait_for grep -q "answers again" monitor.log
    stop TERM "$MONITOR"
    grep -q "samples wait for it" monitor.log
    grep -Eq "[0-9]+ samples never reached" monitor.log
}

@test "a server that is gone or silent leaves the job alone, and no credential gets into a run" {
    /usr/bin/python3 "$ROOT/tests/tools/gateway.py" none port silent 3>&- &
    HOLDERS+=($!)
    wait_for test -e port
    for port in "$(free_port)" "$(<port)"; do
        FIRN_TSDB_TOKEN=s3cret run profile auto --push-url "127.0.0.1:$port" -- sh -c 'sleep 0.3; exit 3'
        ((status == 3))
        check 'degraded("push-failed") and .job_card != null'
        run grep -r s3cret run
        ((status == 1))
    done
    run firn run --push-url http://me:s3cret@127.0.0.1:1 -- true
    ((status == 125))
    contains "$output" FIRN_TSDB_AUTH
    lacks "$output" s3cret
    printf '[sensors]\npush_url = "http://127.0.0.1:1"\n' >firn.toml
    profile auto -- true
    grep -q "may not name a program or a server" summary
    check 'degraded("push-failed") | not'
}
