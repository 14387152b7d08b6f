"""`fastpva demo`: the main job on a simulated clinical battery."""

import argparse
from typing import Any

import numpy as np

from .. import cross_validate, select

_ROWS = 105
# Each scale's number of items and of answer levels: 85 ordinal columns.
_SCALES = {
    "mood": (18, 4),
    "anxiety": (14, 5),
    "sleep": (10, 4),
    "pain": (8, 10),
    "fatigue": (10, 7),
    "mobility": (13, 3),
    "memory": (12, 5),
}
# Continuous measures, each following one scale: 17 columns.
_MEASURES = {"walk_time": ("mobility", 6), "recall_time": ("memory", 6), "awake_time": ("sleep", 5)}


def simulated_battery(seed: int = 0) -> dict[str, np.ndarray]:
    """Skewed items and timed tests, driven by seven correlated traits."""
    rng = np.random.default_rng(seed)
    general = rng.standard_normal(_ROWS)
    traits = {name: 0.6 * general + 0.8 * rng.standard_normal(_ROWS) for name in _SCALES}

    def noisy(trait: str) -> np.ndarray:
        loading = rng.uniform(0.55, 0.9)
        return loading * traits[trait] + np.sqrt(1 - loading**2) * rng.standard_normal(_ROWS)

    battery = {}
    for scale, (items, levels) in _SCALES.items():
        for item in range(1, items + 1):
            cuts = np.linspace(rng.uniform(-1.2, 0.2), 1.6, levels - 1)
            battery[f"{scale}_{item}"] = np.digitize(noisy(scale), cuts)
    for measure, (trait, count) in _MEASURES.items():
        for trial in range(1, count + 1):
            battery[f"{measure}_{trial}"] = np.exp(2 + 0.5 * noisy(trait))
    return battery


def _run(arguments: argparse.Namespace) -> None:
    ordinal = sum(items for items, _ in _SCALES.values())
    continuous = sum(count for _, count in _MEASURES.values())
    print(
        f"A simulated clinical battery: {_ROWS} rows, {ordinal} ordinal and {continuous} "
        "continuous columns.\nThe first run after installing compiles the kernels, which takes "
        "some seconds.\n",
        flush=True,
    )
    battery = simulated_battery()
    selection = select(battery, arguments.q)
    print(selection)
    print(f"Held out, the same search predicts {cross_validate(selection).in_words()}.")


def register(commands: Any) -> None:
    parser = commands.add_parser("demo", help="select from a simulated clinical battery")
    parser.add_argument("-q", type=int, default=10, help="how many variables to pick (default 10)")
    parser.set_defaults(run=_run)
