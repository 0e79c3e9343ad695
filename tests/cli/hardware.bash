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
            clock=1900 other_clock=2600 reasons=1 corrected=0 uncorrected=0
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

# An MI250X die at card1, and an MI300X at card10, which has other files; card0 only drives a screen.
amd() {
    replace_sys
    DRM=$WORK/root/sys/class/drm
    local kfd=root/sys/class/kfd/kfd
    put root/sys/module/amdgpu version=6.12.12
    put "$DRM/card0/device" vendor=0x1a03
    for card in 1 10; do
        put "$DRM/card$card/device" gpu_busy_percent=80 mem_info_vram_total=1000 mem_info_vram_used=400 vbios_version=113-D6
        put "$DRM/card$card/device/ras" 'umc_err_count=ue: 0\nce: 4' 'gfx_err_count=ue: 0\nce: 0\nde: 0'
        put "$DRM/card$card/device/drm/renderD$((127 + card))" dev=0
        put $kfd/topology/nodes/$card gpu_id=$((4000 + card)) "properties=simd_count 440\ndrm_render_minor $((127 + card))"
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
