#!/bin/sh
# Installs the last commit from Git, and the working tree from its packages, and plays an example
# with each. Both reuse the dependencies that the tests have built.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install_and_play() {
    folder=$scratch/$1
    shift
    cargo install -q --debug --target-dir "$root/target" --root "$folder" "$@"
    (cd "$folder" && bin/sinkward init three-sensors && bin/sinkward run scenario.toml)
}

install_and_play from-git --locked --git "file://$root" sinkward

cargo package -q --manifest-path "$root/Cargo.toml" --workspace --no-verify --allow-dirty \
    --exclude custom-learner --exclude sinkward-python
cd "$scratch"
for crate in "$root"/target/package/*.crate; do
    tar -xzf "$crate"
done
mkdir .cargo
echo '[patch.crates-io]' >.cargo/config.toml
for unpacked in sinkward-[a-z]*; do
    echo "${unpacked%-*}.path = '$unpacked'" >>.cargo/config.toml
done
sed -n '/^\[profile.dev\]/,/^$/p' "$root/Cargo.toml" >>.cargo/config.toml
install_and_play from-packages --config .cargo/config.toml --path sinkward-[0-9]*
