# shellcheck shell=bash
# Hardware that this machine lacks, at the lowest boundary: files under FIRN_SYSROOT, and NVML.

# put DIRECTORY NAME=CONTENT...: each file changes in one step, as those of /sys do.
put() {
    mkdir -p "$1"
    for entry in "${@:2}"; do
        printf '%b\n' "${entry#*=}" >"$1/.new" && mv "$1/.new" "$1/${entry%%=*}"
    done
}
export -f put

# await_reading FILE...: until the sensor that reads each has made a whole round.
await_reading() {
    local file
    for file in "$@" "$@"; do
        inotifywait -qq -t 60 -e close_nowrite "$file" || exit 99
    done
}
export -f await_reading

# The real host's own readings stay.
replace_sys() {
    [[ -z ${FIRN_SYSROOT-} ]] || return 0
    machine AuthenticAMD:25:0x01 2 1 2
    mkdir -p root/dev root/proc
    rm -f root/proc/meminfo
    ln -s /proc/{stat,meminfo} root/proc/
    export FIRN_SYSROOT=$WORK/root
}

# nvidia COUNT [FLAG]: busy GPUs, whose answers lie in gpus/INDEX.
nvidia() {
    replace_sys
    touch root/dev/nvidiactl
    mkdir -p driver
    build driver/libnvidia-ml.so.1 nvml.c -shared -fPIC "${@:2}"
    export GPUS=$WORK/gpus LD_LIBRARY_PATH=$WORK/driver
    for ((i = 0; i < $1; i++)); do
        put gpus/$i init=0 count="$1" busy=90 memory=2000 power=300000 energy=5000000 heat=60 memory_heat=70 \
            clock=1900 other_clock=2600 reasons=1 corrected=0 uncorrected=0 remap_failed=0 replays=0
    done
}

# gpu_metrics FILE CONTENT_REVISION OFFSET FORMAT VALUE...: a table of format 1 with these fields.
gpu_metrics() {
    /usr/bin/python3 -c 'import os, struct, sys
path, revision, offset, fields, *values = sys.argv[1:]
table = bytearray(b"\xff" * 200)
struct.pack_into("<HBB", table, 0, 200, 1, int(revision))
struct.pack_into("<" + fields, table, int(offset), *(int(value, 0) for value in values))
open(path + ".new", "wb").write(table)
os.rename(path + ".new", path)' "$@"
}
export -f gpu_metrics

# kfd_node NUMBER RENDER_MINOR LOCATION UNIQUE_ID: a GPU of AMD's compute driver, or with the minor 0 a CPU.
kfd_node() {
    put "root/sys/class/kfd/kfd/topology/nodes/$1" gpu_id=$(($2 ? 4000 + $1 : 0)) \
        "properties=cpu_cores_count 0\nsimd_count $(($2 ? 440 : 0))\nlocation_id $(($3))\ndomain 0\ndrm_render_minor $2\nunique_id $4"
}

# Three cards, which have one order under /sys/class/drm, another on the bus and a third for ROCm.
#   card  bus  firn's number  ROCm's index
#   0     c1   2              1, and 2 for its second partition
#   1     05   0              3
#   2     8a   1              0
amd_in_disorder() {
    replace_sys
    put root/sys/module/amdgpu version=6.12.12
    local card buses=(c1 05 8a)
    for card in 0 1 2; do
        put root/sys/class/drm/card$card/device mem_info_vram_total=1000 "uevent=DRIVER=amdgpu\nPCI_SLOT_NAME=0000:${buses[card]}:00.0"
        put root/sys/class/drm/card$card/device/drm/renderD$((128 + 8 * card)) dev=0
    done
    kfd_node 0 0 0 0
    kfd_node 8 144 0x8a00 1
    kfd_node 9 128 0xc100 18364758544493064721 # fedcba9876543211
    kfd_node 10 129 0xc101 2
    kfd_node 11 136 0x0500 3
}

# An MI250X die at card1, and an MI300X at card10, which has other files; card0 only drives a screen.
amd() {
    replace_sys
    DRM=$WORK/root/sys/class/drm
    put root/sys/module/amdgpu version=6.12.12
    put "$DRM/card0/device" vendor=0x1a03
    for card in 1 10; do
        put "$DRM/card$card/device" gpu_busy_percent=80 mem_info_vram_total=1000 mem_info_vram_used=400 vbios_version=113-D6 pcie_replay_count=3
        put "$DRM/card$card/device/ras" 'umc_err_count=ue: 0\nce: 4' 'gfx_err_count=ue: 0\nce: 0\nde: 0'
        put "$DRM/card$card/device/drm/renderD$((127 + card))" dev=0
        kfd_node $card $((127 + card)) 0 0
        put "$DRM/card$card/device/hwmon/hwmon3" freq1_input=1700000000 temp2_label=junction temp2_input=75000 temp3_label=mem temp3_input=66000
    done
    put "$DRM/card1/device" 'product_name=AMD Instinct MI250X'
    put "$DRM/card1/device/hwmon/hwmon3" power1_average=400000000 temp1_label=edge temp1_input=55000
    put "$DRM/card10/device" 'product_name=AMD Instinct MI300X'
    put "$DRM/card10/device/hwmon/hwmon3" power1_input=600000000
    export DRM
}

# sense [OPTION...] SCRIPT: runs it under firn, and leaves its card in report.json.
sense() {
    rm -rf run
    firn run -o run "${@:1:$#-1}" -- bash -c "${!#}" 2>summary
    cat summary >&2
    firn inspect --run run report --verbose >report.json
}
