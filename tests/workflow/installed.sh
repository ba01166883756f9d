#!/usr/bin/env bash
# Install gibbsfield from a wheel and from a git URL, and run what `gibbsfield init` lays out.
# Needs uv and a package index. The git URL holds what is committed.
set -euo pipefail

root="$(cd "$(dirname "$0")/../.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
uv() { command "${UV:-uv}" "$@"; }

uv build --quiet --out-dir "$work/dist" "$root"
uv venv --quiet "$work/venv"
source "$work/venv/bin/activate"
# Both sources must lay out a study. It is run once, since each install compiles anew.
for source in "git+file://$root" "$work"/dist/*.whl; do
    uv pip install --quiet --compile-bytecode --reinstall-package gibbsfield "$source"
    study="$(mktemp -d -p "$work")"
    gibbsfield init "$study"
    test -s "$study/workflow/rules/simulation.smk"
done
(cd "$study" && snakemake --cores all)
test -s "$study/results/tables/asymptotic_variance.csv"

# A user's own module, with no checkout in reach.
cp "$root/examples/own_methods/methods.py" "$study"
sed "s/replicates: .*/replicates: 256/" "$root/examples/own_methods/config.yaml" > "$study/config.yaml"
(cd "$study" && snakemake --cores all)
test -s "$study/results/own_methods/figures/coding-histograms.pdf"
echo "gibbsfield installs from git and from a wheel, and runs a study and a user's own methods."
