#!/bin/sh
# Runs the rustc in its arguments with line counters. Cargo gives it only the workspace's own crates.
set -eu

# These run in the build, which a warm cache skips, so their counts would depend on the cache.
case "$*" in
    *"--crate-name build_script_"* | *"--extern proc_macro"*) exec "$@" ;;
esac

here=$(cd "$(dirname "$0")" && pwd)
exec "$@" -Cinstrument-coverage -Cllvm-args=-runtime-counter-relocation -Cdebuginfo=0 \
    -Clink-arg="$here/profile.c" -Clink-arg=-fPIC \
    -Clink-arg="-DFOLDER=\"${here%/xtask/coverage}/.local/coverage/profiles\""
