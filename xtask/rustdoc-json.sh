#!/bin/sh
# rustdoc, writing JSON. That is unstable, and unlocking it for all of cargo would rebuild dependencies.
RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json "$@"
