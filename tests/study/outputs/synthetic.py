"""Datasets with normal replicates, whose measures are known exactly."""

import json

import numpy as np
import xarray as xr

from gibbsfield.io.provenance import FORMAT_VERSION
from gibbsfield.study.summary import load, summarise

MEAN, BOUND, VARIANCE = 0.3, 0.25, 1.0
ESTIMATORS = ("empirical", "efficient")
REPLICATE = ("theta", "side", "replicate")


def edge(side):
    """|V|·Var over its limit: one term of span 1 on a plane, with some covariance at lag 1."""
    placements = side - 1.0
    return (side / placements) ** 2 * (1 - 0.8 / placements + 0.3 / placements**2)


def study(
    seed=0,
    thetas=2,
    sides=(16, 32, 64),
    replicates=4000,
    statistics=("f",),
    enlargements=(),
    bias=0.0,
    largest_gamma=0.9,
    **attrs,
):
    """T = E f + Φ̂/2 + bias, and the empirical estimator adds independent noise to E f + Φ̂/2."""
    random = np.random.default_rng(seed)
    sides = np.array(sides)
    counts = np.broadcast_to(replicates, sides.shape)
    labels = [*ESTIMATORS, *(f"stochastic(enlargement={size})" for size in enlargements)]
    extra = np.array([VARIANCE - BOUND, 0, *(VARIANCE / size for size in enlargements)])
    shape = (thetas, len(sides), counts.max())
    spread = (np.sqrt(edge(sides)) / sides)[:, None, None]
    moments = spread * random.standard_normal((*shape, 2))
    moments[:, np.arange(counts.max()) >= counts[:, None]] = np.nan
    noise = spread[..., None] * random.standard_normal((*shape, len(labels), len(statistics)))
    estimate = MEAN + 0.5 * moments[..., :1, None] + noise * np.sqrt(extra)[:, None]
    estimate[..., 1, :] += bias
    stderr = spread[..., None] * np.sqrt(BOUND + extra)[:, None]
    gamma = np.linspace(0.2, largest_gamma, thetas)
    each, limit = (*REPLICATE, "estimator", "statistic"), ("theta", "estimator", "statistic")
    ones = np.ones((thetas, len(labels), len(statistics)))
    linear = random.standard_normal(shape)
    axis, square = np.linspace(-1, 1, 9), ("theta", "true_parameter", "true_parameter2")
    theory = {
        "mean": (limit[::2], MEAN * ones[:, 0]),
        "target": (("theta", "side", "statistic"), MEAN * ones[:, [0] * len(sides)]),
        "limit_mean": (limit, MEAN * ones + bias * (np.arange(len(labels)) == 1)[:, None]),
        "limit_variance": (limit, (BOUND + extra)[:, None] * ones),
        "true_moments": (square[:2], np.zeros((thetas, 2))),
        "information": (square, np.tile(np.eye(2), (thetas, 1, 1))),
        "gradient": (("theta", "statistic", "true_parameter"), ones[:, 0, :, None] * [0.5, 0]),
        "lan_variance": ("theta", np.ones(thetas)),
    }
    replicated = {
        "estimate": (each, estimate),
        "lower": (each, estimate - 1.959964 * stderr),
        "upper": (each, estimate + 1.959964 * stderr),
        "moments": ((*REPLICATE, "parameter"), moments),
        "theta_hat": ((*REPLICATE, "parameter"), moments),
        "theta_lower": ((*REPLICATE, "parameter"), moments - spread),
        "theta_upper": ((*REPLICATE, "parameter"), moments + spread),
        "p_value": ((*REPLICATE, "statistic"), random.random((*shape, len(statistics)))),
        "p_joint": (REPLICATE, random.random(shape) ** 2),
        "linear_term": (REPLICATE, linear),
        "log_likelihood_ratio": (REPLICATE, linear - 0.5 + 1 / sides[:, None]),
        "density_difference": ((*REPLICATE, "statistic"), noise[..., 0, :]),
        "density_error": (REPLICATE, sides[:, None] ** -0.8 * (0.5 + random.random(shape))),
    }
    flags = {"flag_meanings": "ok outside_dobrushin no_solution not_converged"}
    return xr.Dataset(
        {
            **{name: (dims, x.astype(np.float32)) for name, (dims, x) in replicated.items()},
            **theory,
            **{f"{name}_error": (dims, 0 * x) for name, (dims, x) in theory.items()},
            "outcome": (each[:-1], np.zeros((*shape, len(labels)), np.int8), flags),
            "true_theta": (square[:2], np.zeros((thetas, 2))),
            **dict.fromkeys(("gamma", "position"), ("theta", gamma)),
            "sweep": ("theta", ["b at a=0"] * thetas),
            "swept": ("theta", ["b"] * thetas),
            **dict.fromkeys(("replicates", "interval_replicates"), ("side", counts)),
            "sites": ("side", sides**2),
            "shape": (("side", "axis"), np.stack([sides, sides], axis=1)),
            "statistic_span": (("statistic", "axis"), np.ones((len(statistics), 2), int)),
            "model_span": ("axis", [1, 1]),
            "in_span": ("statistic", np.zeros(len(statistics), bool)),
            **{f"curve_{name}": ("curve", gamma) for name in ("gamma", "position")},
            "curve_sweep": ("curve", ["b at a=0"] * thetas),
            **{
                f"curve_{name}": (("curve", *theory[name][0][1:]), theory[name][1])
                for name in ("mean", "limit_mean", "limit_variance")
            },
            "map_gamma": (("map_y", "map_x"), np.hypot(*np.meshgrid(axis, axis))),
            "map_gain": (("gain_y", "gain_x", "statistic"), np.full((9, 9, len(statistics)), 4.0)),
            "example": (("theta", "example_row", "example_column"), np.sign(linear[:, :, :8])),
        },
        {
            "theta": [f"a=0 b={value:.4g}" for value in gamma],
            "side": sides,
            "estimator": labels,
            "statistic": list(statistics),
            **{name: ["a", "b"] for name in ("parameter", "parameter2", *square[1:])},
            **{
                name: (name, axis, {"parameter": "ab"[name.endswith("x")]})
                for name in ("map_y", "map_x", "gain_y", "gain_x")
            },
        },
        {
            "format_version": FORMAT_VERSION,
            "study": "toy",
            "config": json.dumps({"show": []}),
            "model": "toy",
            "fitted_model": "toy",
            "boundary": "infinite",
            "level": 0.95,
            "check": 1,
            **attrs,
        },
    )


def with_estimator(dataset, label, weight=0.5):
    """Add a mixture of the first two estimators, with no theory and no intervals."""
    mixed = dataset.isel(estimator=[1]).assign_coords(estimator=[label])
    mixed["estimate"] = weight * mixed.estimate + (1 - weight) * dataset.estimate[
        ..., 0, :
    ].drop_vars("estimator")
    for name in mixed.data_vars:
        if "limit_" in name or name in ("lower", "upper"):
            mixed[name] = np.nan * mixed[name]
    return xr.concat(
        [dataset, mixed], "estimator", data_vars="minimal", coords="minimal", compat="override"
    )


def on_grid(dataset, a_values, b_values):
    """Rename its θ as the points of a grid, in the order given. γ is |a|/10 + |b|."""
    a, b = (axis.ravel() for axis in np.meshgrid(a_values, b_values, indexing="ij"))
    sweeps = [f"b at a={value:g}" for value in a]
    placed = {"gamma": abs(a) / 10 + abs(b), "position": b, "sweep": sweeps}
    return dataset.assign(
        {name: ("theta", values) for name, values in placed.items()}
        | {f"curve_{name}": ("curve", values) for name, values in placed.items()}
        | {"true_theta": dataset.true_theta.copy(data=np.column_stack([a, b]))}
    ).assign_coords(theta=[f"a={x:g} b={y:g}" for x, y in zip(a, b, strict=True)])


def with_config(dataset, **config):
    return dataset.assign_attrs(config=json.dumps({"show": [], **config}))


def summary_file(dataset, folder, show=None):
    dataset.to_netcdf(folder / "dataset.nc")
    summarise(folder / "dataset.nc", folder / "summary.nc", show)
    return folder / "summary.nc"


def summary_of(dataset, folder, show=None):
    return load(summary_file(dataset, folder, show))


def agrees(value, error, expected):
    """Within four standard errors, which must be small enough for that to mean something."""
    value, error = np.asarray(value, float), np.asarray(error, float)
    assert (error < 0.1 * np.maximum(abs(np.asarray(expected)), 1)).all()
    return bool((abs(value - np.asarray(expected)) <= 4 * error + 1e-6).all())
