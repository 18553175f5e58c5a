#!/bin/sh
# Builds examples/custom-game, a crate outside the workspace, and uses its game in every way.
set -eu
cd "$(dirname "$0")/.."
example=$PWD/examples/custom-game
cp Cargo.lock "$example"
cargo fmt --manifest-path "$example/Cargo.toml" --check
cargo clippy -q --manifest-path "$example/Cargo.toml" --target-dir target -- -D warnings
cargo build -q --manifest-path "$example/Cargo.toml" --target-dir target
program=$PWD/target/debug/custom-game
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$example/scenario.toml" .
digest() { grep '"digest"' "$1/summary.json"; }

"$program" check-game scenario.toml
"$program" check-game scenario.toml --playthrough | diff - "$example/playthrough.txt"
"$program" run scenario.toml --in-process --out plain
"$program" replay plain

"$program" run scenario.toml --pace 2000 --set recovery.checkpoint_rounds=500 --out killed &
timeout 60 sh -c 'until [ -e killed/checkpoint ]; do sleep 0.01; done'
kill -9 $!
wait $! || true
[ -e killed/checkpoint ]
"$program" resume killed >/dev/null
[ "$(digest killed)" = "$(digest plain)" ]

printf '[[axis]]\nkey = "game.arrival"\nvalues = [0.05, 0.3]\n' >>scenario.toml
"$program" sweep scenario.toml --out swept
grep -q Utility swept/report.html
