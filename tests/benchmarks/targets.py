"""The jobs that have a target. A sweep is mcising's, of a lattice of the same size."""

import multiprocessing
import os
import tempfile
import time
from functools import partial
from math import prod
from pathlib import Path

import numpy as np
from measure import agreement, duration, law, peak_bytes, timed, verdict, waited
from peers import BETA, POTTS_COUPLING, mcising_sweep, thrml_update

import gibbsfield as gf

ISING, THETA, DIAGONAL = gf.ising(), [0, BETA], "x[0,0]*x[1,1]"
EQUAL = "x[0,0]==x[1,1]"


def row(job, measured, ratio="", target="", met=None, check=""):
    cells = job, measured, ratio, target, "" if met is None else "yes" if met else "**no**", check
    return dict(zip(("Job", "Measured", "Ratio", "Target", "Met", "Check"), cells, strict=True))


def in_sweeps(job, seconds, side, most, check):
    sweeps = seconds / mcising_sweep(side)[0]
    return row(
        job, duration(seconds), f"{sweeps:.3g} sweeps", f"{most} sweeps", sweeps <= most, check
    )


def in_time(job, seconds, most, check=""):
    return row(job, duration(seconds), "", duration(most), seconds <= most, check)


def rate(update):
    return f"{1e-6 / update:,.0f} M/s"


def updates(job, model, theta, shape, sweeps, peer, least):
    """On a torus there is no margin, so the count of updates is known."""
    options = {"replicates": 512, "seed": 1, "boundary": "periodic", "sweeps": sweeps}
    seconds, fields = timed(lambda: gf.sample(model, theta, shape, **options))
    update = seconds / (512 * prod(shape) * sweeps)
    name, ratio = peer[0], peer[1] / update
    check = law(model, theta, fields)
    return row(job, rate(update), f"{ratio:.3g}× {name}", f"{least}×", ratio >= least, check)


def sampling():
    sweep, check = mcising_sweep(64)
    mcising = "mcising", sweep / 64**2
    yield row("mcising, Ising updates", rate(mcising[1]), check=check)
    triangle = "x[0,0]*x[0,1] + x[0,0]*x[1,0] + x[0,0]*x[1,1]"
    triple = gf.Model([-1, 1], ISING.potential | {"triple": "x[0,0]*x[0,1]*x[1,0]"})
    # Couplings in a whole ratio would merge classes of neighbourhoods, and flatter the kernel.
    for name, model, theta, sweeps, least in [
        ("Ising", ISING, [0.05, BETA], 1500, 110),
        ("Triangular", gf.Model([-1, 1], ["x[0,0]", triangle]), [0.05, 0.12], 1000, 70),
        ("Second-order", gf.second_order(), [0.05, 0.1, 0.047], 1000, 50),
        ("3-D Ising", gf.ising(3), [0.05, 0.1], 1000, 50),
        ("Three-site", triple, [0.05, 0.1, 0.047], 1000, 50),
        ("Potts-3", gf.potts(3), [0, 0, POTTS_COUPLING], 200, 12),
    ]:
        shape = (64, 64) if model.dim == 2 else (16, 16, 16)
        yield updates(f"{name} updates", model, theta, shape, sweeps, mcising, least)

    for job, side, count, most in (
        ("Exact 64×64 field", 64, 8192, 1.3),
        ("One exact 1024×1024 field", 1024, 1, 1.5),
    ):
        seconds, x = timed(partial(gf.sample, ISING, THETA, (side, side), replicates=count, seed=1))
        check = law(ISING, THETA, x) if x.attrs["exact"] else verdict(False, "not exact")
        yield in_sweeps(job, seconds / count, side, most, check)

    fresh = np.random.default_rng(0)
    again, _ = timed(lambda: gf.sample(ISING, THETA, (8, 8), seed=1))
    new, _ = timed(lambda: gf.sample(ISING, fresh.uniform(0.2, BETA, 2), (8, 8), seed=1))
    yield row("Compiling the Ising update for a new θ", duration(new - again))

    for states in 8, 16, 32, 64:
        yield many_states(states)


def many_states(states, count=64):
    """A new model each time, so that building its tables counts."""
    theta = [0] * (states - 1) + [POTTS_COUPLING]

    def job():
        return gf.sample(gf.potts(states), theta, (64, 64), replicates=count, seed=1)

    seconds, fields = timed(job, 1)
    # A bond joins equal states as in a chain, but for loops of weight ((e^β − 1)/q)³ or less.
    odds = np.exp(POTTS_COUPLING)
    equal = (fields.values[..., 1:] == fields.values[..., :-1]).mean(axis=(1, 2))
    check = agreement(equal.mean(), odds / (odds + states - 1), equal.std() / np.sqrt(count))
    peak = peak_bytes(job)
    measured = f"{duration(seconds)}, {peak / 1e6:.0f} MB"
    name = f"{count} {fields.attrs['quality']} 64×64 Potts fields, {states} states"
    return row(name, measured, "", "500 MB", peak <= 500e6, check)


def thrml():
    update, check = thrml_update()
    yield row("thrml, Potts-3 updates", rate(update), check=check)
    theta = [0, 0, POTTS_COUPLING]
    yield updates("Potts-3 updates", gf.potts(3), theta, (64, 64), 300, ("thrml", update), 40)


def whole_replicates(count=32768):
    fields = gf.sample(ISING, THETA, (64, 64), replicates=count, seed=1)
    return gf.estimate(ISING, fields, DIAGONAL, intervals=False)


def covers(result, model, theta, statistic):
    truth = gf.theory(model, theta, statistic)["mean"].values
    return agreement(result["value"], truth, result["stderr"])


def batch():
    """The time that the efficient estimator adds to counting, and its error against lone solves."""
    count, theta = 100_000, [0.05, 0.2]
    fields = gf.sample(ISING, theta, (32, 32), replicates=count, seed=1).values
    # The empirical estimator counts Φ only if it is among the statistics.
    options = {"statistics": {"diagonal": DIAGONAL} | ISING.potential, "intervals": False}
    counting, _ = timed(lambda: gf.estimate(ISING, fields, estimators=["empirical"], **options), 1)
    seconds, result = timed(lambda: gf.estimate(ISING, fields, **options), 1)
    pick = {"estimator": "efficient", "statistic": "diagonal"}
    alone = [gf.estimate(ISING, x, {"diagonal": DIAGONAL}).sel(pick) for x in fields[:20]]
    values = result["value"].sel(pick).values
    error = max(
        float(abs(x["value"] - v) / x["stderr"]) for x, v in zip(alone, values, strict=False)
    )
    check = verdict(error < 0.01, f"error {error:.1g} of a standard error")
    job = "Efficient estimate in a batch of 100,000, beyond counting"
    return in_time(job, (seconds - counting) / count, 10e-6, check)


def estimation():
    seconds, result = timed(whole_replicates, 1)
    values, truth = result["value"], gf.theory(ISING, THETA, DIAGONAL)["mean"].values
    # On 1,024 replicates the efficient estimator's bias of order 1/|V| is far below the noise.
    check = agreement(values[:1024].mean("replicate"), truth, values.std("replicate") / 32)
    job = "A whole 64×64 replicate: draw, count, both estimators"
    yield in_sweeps(job, seconds / len(values), 64, 3, check)
    del result, values

    field = gf.sample(ISING, THETA, (128, 128), seed=1).values[0]
    seconds, result = timed(lambda: gf.estimate(ISING, field, DIAGONAL))
    error = float(result["value_error"].max())
    check = covers(result, ISING, THETA, DIAGONAL) if error < 1e-8 else verdict(False, f"{error=}")
    yield in_sweeps("Efficient estimate with errors, 128×128", seconds, 128, 500, check)
    yield batch()

    smooth = "-(x[0,0]-x[0,1])**2 - (x[0,0]-x[1,0])**2"
    continuous = gf.Model(gf.Interval(0, 1), {"field": "x[0,0]", "smooth": smooth})
    for kind, model, theta, most in (
        ("finite", ISING, THETA, 0.02),
        ("continuous", continuous, [0.5, 1], 0.5),
    ):
        x = gf.sample(model, theta, (128, 128), seed=1).values[0]
        seconds, result = timed(
            lambda m=model, x=x: gf.estimate(m, x, DIAGONAL, estimators=["plugin"])
        )
        check = covers(result, model, theta, DIAGONAL)
        yield in_time(f"Plug-in estimate, {kind} 128×128", seconds, most, check)

    image = gf.sample(ISING, THETA, (4096, 4096), seed=1).values[0]
    seconds, result = timed(lambda: gf.estimate(ISING, image, DIAGONAL), 1)
    yield in_time("Both estimates, 4096×4096", seconds, 2, covers(result, ISING, THETA, DIAGONAL))
    peak = image.nbytes + peak_bytes(lambda: gf.estimate(ISING, image, DIAGONAL))
    yield row("Its arrays at their peak", f"{peak / 1e6:.0f} MB", "", "1 GB", peak <= 1e9)


def simulated_theory():
    model, theta, statistic = gf.ising(3), [0.1, 0.12], "x[0,0,0]*x[0,1,1]"
    # The tolerance is that of the bound too, whose error is over twice the variance's.
    seconds, result = timed(lambda: gf.theory(model, theta, statistic, tolerance=0.008), 1)
    error = (result["var_empirical_error"] / result["var_empirical"]).item()
    # The jackknife's error is itself good to an eighth.
    check = verdict(error < 0.003 * (1 + 3 / 8), f"{error:.2%}")
    yield in_time("A variance to 0.3% for 3-D Ising", seconds, 1.1, check)

    for states, most in (16, 3), (64, 20):
        theta = [0] * (states - 1) + [POTTS_COUPLING]
        x = gf.sample(gf.potts(states), theta, (64, 64), seed=1).values[0]
        seconds, result = timed(lambda q=states, x=x: gf.estimate(gf.potts(q), x, EQUAL), 1)
        check = agreement(result["value"].values, equal_diagonal(states), result["stderr"].values)
        job = f"Efficient estimate with errors, 64×64, {states} Potts states"
        yield in_time(job, seconds, most, check)


def equal_diagonal(states):
    """The chance that diagonal neighbours agree, from the two paths of two bonds between them."""
    link = np.expm1(POTTS_COUPLING) / (np.expm1(POTTS_COUPLING) + states)
    return (1 + (states - 1) * 2 * link**2) / states


def _worker(barrier, times):
    whole_replicates(512)
    barrier.wait()
    start = time.perf_counter()
    whole_replicates()
    times.put(time.perf_counter() - start)


def side_by_side(count):
    """The wall time of `count` processes that start the same job together, as Snakemake's do."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(count) as pool:
        barrier, times = manager.Barrier(count), manager.Queue()
        pool.starmap(_worker, [(barrier, times)] * count, chunksize=1)
        return max(times.get() for _ in range(count))


def commands():
    yield in_time("`gibbsfield --help`", min(waited("--help") for _ in range(3)), 0.3)
    with tempfile.TemporaryDirectory() as folder:
        field = Path(folder, "field.npy")
        np.save(field, gf.sample(ISING, THETA, (64, 64), seed=1).values[0])
        ising = "--model", "ising", "--statistic", DIAGONAL
        jobs = [("theory", *ising, "--theta", "0.05,0.2"), ("estimate", field, *ising)]
        for job in jobs:
            yield in_time(f"A warm `{job[0]}` command", min(waited(*job) for _ in range(3)), 2)

        for model, theta, shape in [
            ("ising", "0,0.25", "64x64"),
            ("potts", "0,0,0.4", "64x64"),
            ("sieve(1)", "0.2,0.1,0.1", "32x32"),
            ("markov", "0,1", "1000"),
        ]:
            jobs.append(("sample", "--model", model, "--theta", theta, "--shape", shape))
        cold, warm = (sum(waited(*job, NUMBA_CACHE_DIR=folder) for job in jobs) for _ in range(2))
        yield in_time("First-time compilation: `estimate` and four samplers", cold - warm, 30)

    if os.cpu_count() > 1:
        one, two = side_by_side(1), side_by_side(2)
        ratio = 2 * one / two
        job = "Two processes of whole replicates on two cores"
        yield row(job, duration(two), f"{ratio:.2f}× one", "1.8×", ratio >= 1.8)
