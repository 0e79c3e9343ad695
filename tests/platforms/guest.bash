# shellcheck shell=bash
# Guests with Debian's kernel, under emulation and without a network. An amd64 guest sees the host's root, read-only.
# An arm64 guest sees Debian's packages for arm64. Emulation distorts time, so assert on structure.

# Options with which an instruction takes 1 ns, whatever else the host does. With two CPUs, x86-64 does not boot that way.
# shellcheck disable=SC2034
STEADY_CLOCK=(-icount shift=0 -smp 1)

# need_guest ARCHITECTURE: leaves Debian's unpacked packages in DEBIAN.
need_guest() {
    [[ $(uname -m) == x86_64 ]] || skip "the guests need an x86-64 host"
    grep -qx ID=debian /etc/os-release || skip "the guests need Debian's packages"
    FIRN_PLATFORMS=$PLATFORMS "$ROOT/scripts/guests" "$1"
    ARCHITECTURE=$1 DEBIAN=$PLATFORMS/debian-$1
}

# Just enough to mount the host's directories.
make_initramfs() {
    local tree=$BATS_TEST_TMPDIR/initramfs modules
    modules=$(cd "$DEBIAN" && echo lib/modules/*)
    install -D "$DEBIAN/bin/busybox" "$tree/bin/busybox"
    install -D "$DEBIAN/$modules/modules.dep" "$tree/$modules/modules.dep"
    install "$ROOT/tests/platforms/guest-init" "$tree/init"
    grep -E '/(virtio_pci|9pnet_virtio|9p)\.ko[^ ]*:' "$DEBIAN/$modules/modules.dep" | tr -d : | xargs -n1 | sort -u |
        (cd "$DEBIAN/$modules" && xargs cp --parents -t "$tree/$modules")
    (cd "$tree" && find . | cpio --quiet -o -H newc -R 0:0)
}

# in_guest [QEMU OPTION...] -- FUNCTION [ARGUMENT...]: boots a guest, which calls the test's function as root, under
# `set -e`, in a copy of the test's directory. The files that it leaves there come back, and so does its status.
in_guest() {
    local qemu=(qemu-system-x86_64 -cpu max) files=/ console=ttyS0 options=()
    [[ $ARCHITECTURE == amd64 ]] || qemu=(qemu-system-aarch64 -M "virt,gic-version=3") files=$DEBIAN console=ttyAMA0
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    shift
    {
        declare -f
        declare -p WORK PATH HOME XDG_CONFIG_HOME "${!OMP@}"
        printf '%s\n' 'set -e' "${*@Q}"
    } >guest-script
    make_initramfs >"$BATS_TEST_TMPDIR/initramfs.cpio"
    local share=local,security_model=none,multidevs=remap
    timeout "${GUEST_SECONDS:-900}" "${qemu[@]}" -accel tcg -nic none -m 2G -smp 2 "${options[@]}" \
        -nodefaults -display none -serial stdio -no-reboot \
        -kernel "$DEBIAN"/boot/vmlinuz-* -initrd "$BATS_TEST_TMPDIR/initramfs.cpio" \
        -append "console=$console quiet no_timer_check panic=-1 work=$WORK" \
        -virtfs "$share,mount_tag=root,readonly=on,path=$files" \
        -virtfs "$share,mount_tag=debian,readonly=on,path=$DEBIAN" \
        -virtfs "$share,mount_tag=work,path=$WORK" </dev/null 3>&-
    is "the guest's status is $(<guest-status)" "the guest's status is 0"
}

# The rest is for the guest's side.

# kernel_setting NAME VALUE: such as yama/ptrace_scope.
kernel_setting() {
    echo "$2" >"/proc/sys/kernel/$1"
}

load_modules() {
    chroot /run/debian /bin/busybox modprobe -a "$@"
}

# record NAME [OPTION...] -- COMMAND...: as an ordinary user. Leaves the run NAME, NAME.out and NAME.summary.
record() {
    local status=0
    as_user firn run -o "$@" >"$1.out" 2>"$1.summary" || status=$?
    cat "$1.summary"
    return $status
}
