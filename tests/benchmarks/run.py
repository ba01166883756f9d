"""Measure gibbsfield against its speed targets, and print Markdown tables.

    python tests/benchmarks/run.py            # the targets, beside mcising and thrml
    python tests/benchmarks/run.py --wide     # every sampler, engine, estimator and reader
    python tests/benchmarks/run.py sampling   # one part

The peers are the dependency group `bench`; only the part `thrml` needs thrml. The exit status is 1
if a timed result was wrong.
"""

import argparse
import os
import platform
import sys
from importlib import import_module
from importlib.metadata import version

TARGETS = ("sampling", "thrml", "estimation", "simulated_theory", "limits", "commands")
WIDE = ("samplers", "engines", "estimators", "readers")
MODULES = dict.fromkeys(WIDE, "wide") | {"limits": "cost_of_limits"}


def hardware():
    from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

    features = get_host_cpu_features()
    vectors = next((name for name in ("avx512f", "avx2", "neon") if features.get(name)), "narrow")
    versions = ", ".join(f"{name} {version(name)}" for name in ("gibbsfield", "numba", "numpy"))
    load = f", load {os.getloadavg()[0]:.1f} at the start" if hasattr(os, "getloadavg") else ""
    return (
        f"{platform.machine()} {get_host_cpu_name()}, {vectors} vectors, {os.cpu_count()} cores"
        f"{load}. {platform.system()}, Python {platform.python_version()}, {versions}."
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(TARGETS + WIDE)}")
    parser.add_argument("--wide", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*TARGETS, *WIDE}:
        parser.error(f"unknown part {unknown.pop()}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    from measure import WRONG

    print(hardware())
    wrong = False
    for part in arguments.parts or (WIDE if arguments.wide else TARGETS):
        rows = getattr(import_module(MODULES.get(part, "targets")), part)()
        print(f"\n### {part.replace('_', ' ').capitalize()}\n")
        for number, row in enumerate(rows):
            if not number:
                print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
            print("|", " | ".join(row.values()), "|", flush=True)
            wrong |= row.get("Check", "").startswith(WRONG)
    sys.exit(wrong)


if __name__ == "__main__":
    main()
