# shellcheck shell=bash
# What every file here loads.

load ../cli/helpers
load ../cli/cluster
load ../cli/counting
load ../cli/tracing
load figures
load judges

# Programs are built from a copy, so that a recorded binary names no checkout.
setup_file() {
    cp -r "$ROOT/tests/programs" "$PROGRAMS"
}
PROGRAMS=$BATS_FILE_TMPDIR/programs
