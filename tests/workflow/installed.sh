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
for source in "$work"/dist/*.whl "git+file://$root"; do
    uv pip install --quiet --compile-bytecode --reinstall-package gibbsfield "$source"
    study="$(mktemp -d -p "$work")"
    gibbsfield init "$study"
    (cd "$study" && snakemake --cores all)
    test -s "$study/results/tables/asymptotic_variance.csv"
done

# A user's own module, with no checkout in reach.
cp "$root"/examples/own_methods/{config.yaml,methods.py} "$study"
(cd "$study" && snakemake --cores all)
test -s "$study/results/own_methods/figures/coding-histograms.pdf"
echo "A study runs from the wheel and from the git URL, and so do a user's own methods."
