#!/usr/bin/env bash
# Install gibbsfield from a git URL and from a wheel, with every dependency at its lower bound. Run
# what `gibbsfield init` lays out and its supplement, and then tests that use each dependency.
# Arguments go to pytest in place of those tests: `installed.sh tests` runs the whole suite.
# Needs uv and a package index. The git URL holds what is committed.
set -euo pipefail

root="$(cd "$(dirname "$0")/../.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
cd "$root"

uv build --quiet --out-dir "$work/dist"
uv venv --quiet --python 3.11 "$work/venv"
source "$work/venv/bin/activate"
install() { uv pip install --quiet --no-compile-bytecode "$@"; }

# With these pins, a bound that another package overrules is an error, and not left untested.
python > "$work/lowest.txt" <<'PYTHON'
import pathlib, tomllib
project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
for line in sum(project["optional-dependencies"].values(), project["dependencies"]):
    print(line.replace(">=", "=="))
PYTHON
export UV_CONSTRAINT="$work/lowest.txt"
install --resolution lowest-direct --requirement pyproject.toml --all-extras
install --group test

# Both sources must lay out a study. It is run once, since each install compiles anew.
for source in "git+file://$root" "$work"/dist/*.whl; do
    install --reinstall-package gibbsfield "$source"
    study="$(mktemp -d -p "$work")"
    gibbsfield init "$study"
    test -s "$study/workflow/rules/simulation.smk"
    test -f "$work"/venv/lib/*/site-packages/gibbsfield/py.typed
done

# With a user's own module, and no checkout in reach.
cd "$study"
echo 'def halfway(batch): return (batch.value("empirical") + batch.value("efficient")) / 2' > mine.py
sed -i 's/\(estimators: .*\)]/\1, "mine:halfway"]/; s/precision: .*/precision: 0.02/' config.yaml
snakemake --cores all 2>&1 | tee printed.txt
test "$(grep -c "jobid: " printed.txt)" = 0  # The run has taken over Snakemake's console.
grep -q halfway results/tables/asymptotic_variance.csv
test -s results/figures/small-variance.pdf
snakemake --profile workflow/profiles/slurm --slurm-status-command squeue --dry-run --quiet

# A supplement holds a wheel that gibbsfield packs itself. Its reader installs that, and redraws.
gibbsfield export supplement
cd supplement
install --reinstall-package gibbsfield --requirement requirements.txt
snakemake --cores 1
cmp {.,..}/results/figures/small-variance.pdf

cd "$root"
if (($# == 0)); then
    set -- tests/io tests/cli/test_commands.py tests/cli/test_data_plot.py \
        tests/chains/test_transitions.py tests/sampling/test_kernels.py \
        tests/study/test_named.py tests/study/test_study_config.py \
        tests/study/outputs/test_built_in_outputs.py::test_the_least_of_studies_can_be_drawn
fi
pytest --quiet -p no:cacheprovider --disable-warnings "$@"
echo "gibbsfield installs from git and from a wheel, and works at its lower bounds."
