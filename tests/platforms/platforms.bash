# shellcheck shell=bash
# What the tests on other systems share. What they fetch and build is kept in PLATFORMS for the next run.

load ../cli/helpers
PLATFORMS=${FIRN_PLATFORMS:-$ROOT/build/platforms}

# from_conda NAME PACKAGE...: installs them into $PLATFORMS/NAME, once.
from_conda() {
    [[ -d $PLATFORMS/$1 ]] && return
    command -v micromamba >/dev/null || skip "micromamba was not found"
    micromamba create -q -y -p "$PLATFORMS/$1" -c conda-forge "${@:2}"
}
