#!/usr/bin/env bats
# The nodes' sensors in a run.
# shellcheck disable=SC2016,SC2030,SC2031,SC2153

load helpers
load hardware
load cluster

indicators='[.health.health.indicators[] | [.category, .card, .severity]]'

@test "an ordinary user's run has the node's memory, and at least the bytes that it wrote" {
    as_user firn run -o run -- sh -c 'sleep 0.6; dd if=/dev/zero of=written bs=1M count=40 conv=fsync; sleep 0.6' 2>summary
    grep -q "Memory held .*iB" <(full_summary)
    firn inspect --run run report >report.json
    [[ -e /sys/dev/block/$(stat -c %Hd:%Ld .) ]] || skip "the test's directory is on no local disk"
    check 'row("Local disk write").total >= 40 * 1048576'
}

@test "a run without GPUs says nothing of them, and says that the node's figures include other jobs" {
    replace_sys
    put root/proc 'meminfo=MemTotal: 9000 kB\nMemAvailable: 5000 kB\nAnonPages: 1000 kB'
    sense 'await_reading root/proc/meminfo; sleep 0.6'
    full_summary >summary
    firn inspect --run run report --format markdown >card.md
    contains "$(summary_text)" "with any other jobs on it"
    contains "$(<card.md)" "include any other jobs"
    lacks "$(cat summary card.md)" GPU
    check '.health.health.status == "unknown"'
}

@test "memory held is that of processes, of shared memory and of huge pages in use" {
    replace_sys
    put root/proc 'meminfo=MemTotal: 9000 kB\nMemAvailable: 5000 kB\nCached: 700 kB\nAnonPages: 1000 kB\nShmem: 200 kB
HugePages_Total: 5\nHugePages_Free: 2\nHugepagesize: 10 kB'
    sense 'await_reading root/proc/meminfo'
    check '[row("Memory held", "Memory available").mean / 1024] == [1230, 5000]'
}

@test "bytes sent between two hosts agree, and each host has one reader" {
    start_two_hosts
    CC=mpicc.openmpi build stream mpi_stream.c
    on_alpha firn run -o run -- "${ACROSS[@]}" -H alpha:1,beta:2 -n 3 ./stream 100
    [[ $(cd run/collect && echo ./*.sensors) == "./alpha.sensors ./beta.sensors" ]]
    firn inspect --run run report --verbose >report.json
    check '.overview.hosts == ["alpha", "beta"] and .health.data_collection.total_gaps == 0'
    check '.stats.variance.by_node | (.[] | select(.label == "TX").all.alpha), (.[] | select(.label == "RX").all.beta) | . / 100e6 | near(1; 0.05)'
}

@test "disks, cards and InfiniBand ports count once each" {
    replace_sys
    mkdir -p root/sys/block/{nvme0n1,dm-0} root/sys/class/net/{eth0,ib0}/device
    put root/sys/class/net/ib0 type=32
    counters() {
        put root/proc "diskstats= 259 0 nvme0n1 1 0 $1 0 1 0 $((2 * $1)) 0\n 259 1 nvme0n1p1 1 0 $1 0 1 0 $1 0\n 253 0 dm-0 1 0 $1 0 1 0 $1 0"
        put root/proc/net "dev=Inter-|\n face |bytes$(printf "\\\\n%s:$1 0 0 0 0 0 0 0 $((3 * $1))" '  lo' bond0 ' eth0' ib0 veth1)"
        put root/sys/class/infiniband/mlx5_0/ports/1/counters port_rcv_data="$1" port_xmit_data='N/A (no PMA)'
    }
    export -f counters
    counters 1000
    sense 'read="root/proc/net/dev root/sys/class/infiniband/*/ports/1/counters/port_rcv_data"
        await_reading $read; counters 2000; await_reading $read'
    check '[row("Local disk read", "Local disk write", "RX", "TX").total] == [512000, 1024000, 5000, 3000]'
}

@test "CPU utilization stays within the node's cores" {
    replace_sys
    put root/proc 'stat=cpu  100 0 0 0 0 0 0\ncpu0\ncpu1'
    sense 'await_reading root/proc/stat; put root/proc "stat=cpu  900 0 0 0 0 0 0\ncpu0\ncpu1"; await_reading root/proc/stat'
    check 'row("CPU utilization") | .max == 2 and .percent.max == 100'
}

@test "RAPL adds up through a wrap, and leaves out the parts of a package" {
    replace_sys
    export ZONE=root/sys/class/powercap/intel-rapl
    put $ZONE:0 name=package-0 max_energy_range_uj=100000000 energy_uj=90000000
    put $ZONE:0:0 name=core max_energy_range_uj=100000000 energy_uj=0
    put $ZONE:0:1 name=dram max_energy_range_uj=100000000 energy_uj=1000000
    sense 'for energy in 60000000 "" 20000000; do await_reading $ZONE:0/energy_uj; put $ZONE:0 energy_uj=$energy; done
        put $ZONE:0:0 energy_uj=50000000; put $ZONE:0:1 energy_uj=8000000; await_reading $ZONE:0/energy_uj'
    check 'row("CPU energy").total == 130 and row("Memory energy").total == 7'
    analyse run
    check '(.energy | .value == 137 and .quality == "estimated") and (.findings[-1] | .kind == "energy" and (.text | test("at least 137 J")))'
    ((EUID == 0)) || skip "only root can test what root alone may read"
    chmod 400 $ZONE:*/energy_uj
    as_user firn run -o refused -- sleep 0.6
    analyse refused
    check '.energy.value == null and gap("only root may read") and undegraded'
}

@test "Cray's counters give the whole node's energy, and RAPL does not count again" {
    replace_sys
    export PM=root/sys/cray/pm_counters ZONE=root/sys/class/powercap/intel-rapl:0
    put $PM 'energy=1000 J 1700000000 us' 'cpu_energy=100 J' 'memory_energy=10 J' 'accel0_energy=0 J' 'accel1_energy=5 J'
    put $ZONE name=package-0 max_energy_range_uj=100000000 energy_uj=0
    sense 'await_reading $PM/energy
        put $PM "energy=3000 J" "cpu_energy=300 J" "memory_energy=60 J" "accel0_energy=700 J" "accel1_energy=705 J"; put $ZONE energy_uj=9000000
        await_reading $PM/energy'
    check '[row("Total energy", "Accelerator energy", "CPU energy", "Memory energy").total] == [2000, 1400, 200, 50]'
    analyse run
    check '.energy | .value == 2000 and .quality == "measured"'
}

@test "NVML fills the card, by a new driver's names and by an old one's" {
    for age in -DNEW -DOLD; do
        nvidia 2 $age
        sense 'await_reading gpus/1/busy; put gpus/0 energy=5400000 uncorrected=1; put gpus/1 energy=5200000 reasons=0x48
            await_reading gpus/{0,1}/busy'
        check '.overview | .num_gpus == 2 and .gpu_type == ["NVIDIA \"H100\""] and .driver_version == ["570.1"] and (.own_gpus_only | not)'
        check '[row("Utilization", "Memory utilization", "Power", "Frequency", "Temperature").mean] == [90, 25, 300, 1900, 60]'
        check "row(\"Accelerator energy\").total == 600 and $indicators == [[\"ras\", \"0\", \"critical\"], [\"throttle\", \"1\", \"warning\"]]"
        [[ $age == -DOLD ]] || check 'row("HBM Temperature").mean == 70'
    done
    grep -q "critical: .* GPU 0: 1 new uncorrectable error" <(summary_text)
    cp report.json card.json
    analyse run
    check '.job_card.overview == $card[0].overview and gap("No GPU is known")' --slurpfile card card.json
    check '[.job_card, $card[0] | [.stats.gauges | .. | scalars]] | transpose |
        all(.[1] as $other | .[0] | . == $other or is($other))' --slurpfile card card.json # they print different digits
}

@test "a reading that is unsupported or fails is missing, never 0, and a lost GPU is critical" {
    nvidia 2
    rm gpus/*/{energy,clock}
    sense 'await_reading gpus/1/busy; put gpus/0 heat=!999; put gpus/1 lost=1; await_reading gpus/0/{busy,heat}'
    check '[.stats.gauges[].label] | index("Frequency") == null'
    check 'row("Temperature") as $heat | row("Utilization") | .min == 90 and $heat.min == 60 and .n > $heat.n'
    check "$indicators == [[\"gpu_lost\", \"1\", \"critical\"]]"
    check '.overview.duration_seconds as $all | row("Accelerator energy").total / 300 | between($all / 2; 2 * $all)' # one GPU or two
    put gpus/0 init=!4
    sense 'sleep 0.6'
    analyse run
    check 'gap("NVML says: Insufficient Permissions") and .job_card.overview.num_gpus == null'
}

@test "a sensor that hangs delays neither the others nor the job, and one that is killed is a degradation" {
    nvidia 1
    put root/sys/cray/pm_counters 'energy=1000 J'
    sense 'await_reading gpus/0/busy; put gpus/0 stall=1000; for _ in {1..12}; do await_reading root/sys/cray/pm_counters/energy; done'
    check 'row("Memory held").n - row("Utilization").n >= 20'
    analyse run
    check 'gap("nvml") and undegraded'
    timeout 20 firn run -q -- true
    rm gpus/0/stall
    run profile auto -- bash -c 'await_reading gpus/0/{busy,heat,power}; pkill -KILL -P $PPID firn-sensors; exit 7'
    ((status == 7))
    check 'degraded("sensors-stopped") and (.job_card | row("Utilization").mean == 90)'
}

@test "amdgpu's files fill the card, for MI250X and MI300X" {
    amd
    gpu_metrics "$DRM/card1/device/gpu_metrics" 3 112 Q 0x1
    sense 'table=$DRM/card10/device/gpu_metrics
        for i in {1..3}; do gpu_metrics $table 7 40 6I ${i}00 0 0 0 0 $((50 * i)); await_reading $table; done
        put $DRM/card1/device/ras "umc_err_count=ue: 0\nce: 9"; await_reading $table'
    check '.overview | .num_gpus == 2 and .gpu_architecture == ["MI250X", "MI300X"] and .driver_version == ["6.12.12"]'
    check '[row("Utilization", "Memory utilization", "Power", "Frequency", "Temperature", "HBM Temperature").mean] == [80, 40, 500, 1700, 65, 66]'
    check 'row("Accelerator energy").total > 0'
    check '[.health.health.indicators[] | [.card, .name, .delta // .time_share]] ==
        [["0", "firn_gpu_correctable_errors_total", 5], ["0", "power", 1], ["1", "thermal", 0.5]]'
    sense 'put root/sys/class/kfd/kfd/proc/$$ vram_4001=0 vram_4010=4096; await_reading $DRM/card{1,10}/device/gpu_busy_percent
        rm -r $DRM/card10; await_reading $DRM/card1/device/gpu_busy_percent'
    check ".overview.own_gpus_only and row(\"Power\").min == 600 and $indicators == [[\"gpu_lost\", \"1\", \"critical\"]]"
}

@test "the job's GPUs are those that it uses or was given, and not a neighbour's" {
    nvidia 4
    put gpus/0 busy=10 pid=$$ heat=99
    put gpus/3 busy=0
    sense 'put gpus/1 pid=$$; await_reading gpus/{1,3}/busy'
    check '.overview.num_gpus == 1 and .overview.own_gpus_only and row("Utilization").mean == 90 and .health.health.status == "ok"'
    CUDA_VISIBLE_DEVICES=2,GPU-ab3 sense 'await_reading gpus/{2,3}/busy'
    check '.overview.num_gpus == 2 and row("Utilization").mean == 45'
    analyse run
    check 'any(.findings[]; .kind == "unused-gpu" and (.text | test("1 of the job.s 2 GPUs did no work, as GPU 3")))'
}

@test "a run's AMD GPUs are numbered among those that its cgroup shows, and by Slurm where a task has another" {
    amd_in_disorder
    rm root/sys/class/kfd/kfd/topology/nodes/{8,10}/* # as good as refused
    gpus_of() {
        sense "env $1 bash -c 'await_reading root/sys/class/drm/card0/device/mem_info_vram_total{,}'"
        # At the end: until env has started, the shell has all the job's GPUs.
        firn inspect --run run timeseries --metric firn_job_info |
            jq -r '.series | map(select(.labels.gpu)) | group_by(.timestamps[-1])[-1] | map(.labels.gpu) | sort | join(",")'
    }
    export SLURM_JOB_GPUS=0,2
    is "$(gpus_of ROCR_VISIBLE_DEVICES=0)" 2
    is "$(gpus_of 'ROCR_VISIBLE_DEVICES=0 SLURM_STEP_GPUS=0')" 0
}

@test "an idle GPU is a finding, with the energy that it took" {
    nvidia 1
    put gpus/0 busy=0
    CUDA_VISIBLE_DEVICES=0 sense 'await_reading gpus/0/busy; put gpus/0 energy=5900000; await_reading gpus/0/busy'
    grep -q "is idle for .* of the time, while the host mostly waits" <(summary_text)
    analyse run
    check '.findings[-1].text | test("went to idle GPUs")'
}

@test "a throttled GPU under the late rank is named beside the imbalance" {
    nvidia 2
    put gpus/0 reasons=0x4
    put gpus/1 reasons=0x4
    CC=mpicc.openmpi build stream mpi_stream.c
    profile auto -- mpirun.openmpi -n 2 sh -c 'export CUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK; exec ./stream 1 $OMPI_COMM_WORLD_RANK'
    check '[own_findings[:2][].kind] | sort == ["imbalance", "throttled-gpu"]'
    grep -q "GPU 1 on .*, under the late rank 1, is throttled (power) for 100%" <(summary_text)
}

@test "a driver that starts slowly keeps its first reading, and idle time between rare readings counts" {
    nvidia 1
    put gpus/0 init_ms=100 busy=0
    CUDA_VISIBLE_DEVICES=0 sense --interval 2 'await_reading gpus/0/energy; put gpus/0 energy=5600000; sleep 1'
    check 'row("Accelerator energy").total == 600'
    grep -Eq "idle for (5[5-9]|[6-9][0-9]|100)% of the time" <(summary_text)
}

@test "the time that a driver takes to start is owned up to, also where the run ends first" {
    nvidia 1
    put gpus/0 init_ms=2000
    sense 'await_reading gpus/0/busy'
    analyse run
    check 'gap("figures of GPUs, their energy too, lack the first") and (gap("ended before") | not)'
    put gpus/0 init_ms=600000
    sense 'sleep 0.6'
    analyse run
    check 'any(.gaps[]; test("sensor .nvml. (gave its first reading|did not answer)")) and (gap("lack the first") | not)'
}

@test "readings that end before the last rank are owned up to" {
    replace_sys
    put root/sys/cray/pm_counters 'energy=1000 J'
    profile auto -- mpirun.mpich -n 2 sh -c 'sleep $((1 + 2 * PMI_RANK))'
    check 'gap("only while its first rank lives") and .energy.quality == "estimated"'
}

@test "annotations mark phases and figures of merit, and stay text" {
    sense 'firn annotate "a\"}\\
b"; sleep 0.5; firn annotate io; firn annotate --fom gflops=1e3; sleep 0.2; firn annotate --end; sleep 0.5
        firn annotate io; sleep 0.2; firn annotate --fom gflops=-2.5; firn annotate $(printf "\033[2J")'
    check '.overview | .annotations == ["a\"}\\\nb", "io", "\u001b[2J"] and (.figure_of_merit | map([.name, .max, .last, .num_points])) == [["gflops", 1000, -2.5, 2]]'
    grep -q '^ *io  *2 ' <(full_summary)
    grep -qF '\x1b[2J' <(full_summary)
    # `io` holds for two sleeps of 0.2 s, and for neither of the two of 0.5 s.
    held=$(firn report --json run | jq '.phases[] | select(.name == "io").seconds.value')
    check "(.overview.duration_seconds - 0.9) as \$most | $held | between(0.4; \$most)"
    run firn annotate alone
    ((status == 0))
    contains "$output" "nothing is marked"
    run firn annotate --fom speed=1,5
    ((status == 2))
    contains "$output" "NAME=NUMBER"
}

@test "a rank's annotations count, though it makes them before its node's sensors start or after they end" {
    cat >rank <<'END'
#!/bin/bash
if ((PMI_RANK == 0)); then
    wait_for test -e early
    exec firn run -o run -- bash -c 'await_reading root/sys/cray/pm_counters/energy; echo $PPID >first'
fi
exec firn run -o run -- bash -c 'firn annotate setup; firn annotate solve; firn annotate --fom size=4; touch early
    wait_for test -s first; wait_for eval "! pgrep -P $(<first) -r RSD firn-sensors"
    firn annotate output; firn annotate --fom rate=1; firn annotate --fom rate=2'
END
    chmod +x rank
    replace_sys
    put root/sys/cray/pm_counters 'energy=1000 J'
    run as_user mpirun.mpich -n 2 ./rank
    lacks "$output" "nothing is marked"
    firn inspect --run run report >report.json
    check '.overview | .annotations == ["setup", "solve", "output"] and
        (.figure_of_merit | map([.name, .last, .num_points]) | sort) == [["rate", 2, 2], ["size", 4, 1]]'
    firn inspect --run run timeseries --metric firn_annotation_info --label marker=solve >report.json
    check '.series[0].timestamps | length > 2' # the phase goes on
    FIRN_RUN=$WORK/run run firn annotate afterwards
    ((status == 0))
    contains "$output" "nothing is marked: the run is over"
}

@test "annotations of a node without readings are owned up to" {
    rm bin/firn-sensors
    profile auto -- sh -c 'firn annotate solve; ulimit -f 0; firn annotate -q unwritable'
    grep -q "annotations from .* are lost" <(summary_text)
}

@test "--no-sensors reads none, and inspect says so" {
    profile auto --no-sensors -- sh -c 'test -z "$FIRN_RUN"'
    check '.job_card == null'
    run --separate-stderr firn inspect --run run report
    ((status == 2))
    contains "$output" "no readings of sensors"
}
