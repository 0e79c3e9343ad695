# shellcheck shell=bash
# The programs with a planted fault, in tests/programs/advice.

# cases [PATTERN]: the rows of the table whose source or program matches, with tabs for bars, and "-" for an empty field.
cases() {
    awk -F ' *[|] *' -v pattern="${1:-.}" '!/^#/ && ($1 ~ pattern || $2 ~ pattern) {
        for (i = 1; i <= 6; i++) printf "%s%s", $i == "" ? "-" : $i, i < 6 ? "\t" : "\n" }' "$PROGRAMS/advice/cases.txt"
}

# build_case OUTPUT SOURCE FLAG...: with the tuned BLAS, unless the last of the words REFERENCE and TUNED says otherwise.
build_case() {
    local compiler=${CC:-gcc} blas=openblas-serial flags=() flag
    [[ $2 != *.cpp ]] || compiler=${CXX:-g++}
    [[ $2 != *.F90 ]] || compiler=gfortran
    for flag in "${@:3}"; do
        case $flag in
        REFERENCE) blas=blas ;;
        TUNED) blas=openblas-serial ;;
        -) ;;
        *) flags+=("$flag") ;;
        esac
    done
    [[ -d $blas ]] || cp -rL "$ROOT"/build/servers/usr/lib/*/$blas .
    $compiler -g -pthread "${flags[@]}" "$PROGRAMS/advice/$2" -o "$1" -lm -Wl,--as-needed $blas/libblas.so.3 -Wl,--disable-new-dtags,-rpath,"$PWD/$blas"
}
