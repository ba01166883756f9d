"""After `snakemake`: check that the article is well set, and that its prose fits its numbers."""

import re
import sys
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
BADLY_SET = r"^!.*|^Overfull .*|^Missing character.*|^LaTeX Warning: .*"


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(HERE / f"results/tables/{name}.csv")


def claims() -> dict[str, bool]:
    """What the text says in words. A macro keeps a number true, but not the sentence around it."""
    limits = table("variances")
    gain = limits.simulated_empirical / limits.simulated_efficient
    windows = table("finite_windows").query("study == 'windows' and statistic == 'diagonal'")
    efficient = windows[windows.estimator == "efficient"]
    small = efficient.iloc[0]
    coupling = table("coupling")
    return {
        "the limits agree": (HERE / "results/verdict.txt").read_text("utf-8").startswith("PASS"),
        "the model helps most under weak dependence": gain.is_monotonic_decreasing,
        "the gain does not wait for the limit": (efficient.gain > 1).all(),
        "T is biased in small windows": abs(small.bias) > 3 * small.bias_mcse,
        "its bias is well below its spread": abs(small.bias) < small.empirical_se / 2,
        "the coupling is too low": coupling.bias_efficient[0]
        < -3 * coupling.bias_efficient_mcse[0],
        "it has the smaller RMSE": (coupling.rmse_efficient < coupling.rmse_pseudo).all(),
    }


log = (HERE / "paper.log").read_text(errors="replace")
faults = re.findall(BADLY_SET, log, re.MULTILINE)
if "paper.pdf (2 pages" not in log:
    faults.append("The article does not have two pages.")
faults += [f"It is not true that {claim}." for claim, holds in claims().items() if not holds]
sys.exit("\n".join(faults) or None)
