#!/bin/sh
# Builds a static binary, and lays the image's files out in target/rootfs. It needs Linux.
set -eu
cd "$(dirname "$0")/.."
cargo rustc --release --locked --target-dir target --package sinkward --bin sinkward -- \
    -C target-feature=+crt-static -C strip=symbols
rm -rf target/rootfs
install -D -m 755 target/release/sinkward target/rootfs/usr/local/bin/sinkward
# A new volume takes this mode, and Compose runs each party as the owner of its key.
install -d -m 1777 target/rootfs/state
