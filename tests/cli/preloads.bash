# shellcheck shell=bash
# What the tests of the preloaded libraries on other C libraries share.

# build_preloaded DIRECTORY CPU [TARGET]: with CC and the flags of the environment. As a cross build,
# it runs nothing that it has compiled.
build_preloaded() {
    printf '%s\n' '[properties]' 'needs_exe_wrapper = true' \
        '[host_machine]' "system = 'linux'" "cpu_family = '$2'" "cpu = '$2'" "endian = 'little'" >"$1.ini"
    meson setup "$1" "$ROOT" -Dpreloaded_only=true --cross-file "$1.ini" && ninja -C "$1" "${@:3}"
}

# fits_old_loader FILE...: each asks for versions of glibc, and for none above 2.17.
fits_old_loader() {
    local file
    for file; do
        is "$file: $(readelf -V "$file" | grep -oP 'Name: \KGLIBC_\S+' | sort -Vu | sed '/^GLIBC_2\.\([0-9]\|1[0-7]\)\(\..*\)\?$/c old' | uniq | xargs)" "$file: old" || return
        lacks "$(readelf -d "$file")" RELR || return
    done
}

# all_in DIRECTORY: its libraries, as a value for LD_PRELOAD.
all_in() {
    printf '%s:' "$(realpath "$1")"/libfirn-*.so
}
