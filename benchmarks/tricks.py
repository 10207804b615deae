"""What each device for speed earns. The peer is the same call with the device switched off."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats

import rarelogit as rl
from benchmarks.fits import data, long_tailed
from benchmarks.timing import Rival, report
from rarelogit.estimators._solver.condense import ROWS_PER_COEFFICIENT
from rarelogit.estimators._solver.pilot import intercept_only
from rarelogit.estimators._solver.search import EXACT
from rarelogit.teaching import five_schemes

NEVER = 10**18
SOLVER = "estimators._solver"


def tricks() -> None:
    small, middle, large = (
        data(n, 10, 200 / 10**4 if n == 10**4 else 0.005) for n in (10**4, 10**5, 10**6)
    )
    skewed = data(800_000, 14, 0.003, rl.Independent(*[stats.lognorm(1.4, scale=0.1)] * 14))
    heavy = data(600_000, 12, 0.001, rl.Independent(*[stats.pareto(2)] * 12))
    flights = rl.load_flights()
    frame = flights[rl.FLIGHT_COVARIATES], flights["diverted"]
    codes = np.random.default_rng(0).integers(8, size=(10**6, 3))
    labels = pd.DataFrame(codes).astype("category"), large[1]
    level = np.arange(len(middle[1])) % 40
    empty = level[:, None] == np.arange(1, 40), (middle[1] == 1) & (level != 3)
    model, schemes = (
        rl.Model.with_event_rate(0.004, np.full(4, 0.5)),
        five_schemes(0.02, 5).values(),
    )

    def fit(pair: tuple[Any, Any], **options: Any) -> Callable[[], object]:
        return partial(rl.fit, *pair, **options)

    def refusal() -> None:
        try:
            rl.fit(*empty)
        except rl.SeparationError:
            return

    def in_double(likelihood: object) -> object:
        return likelihood

    def normals(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal(shape, np.float32)

    study = partial(rl.monte_carlo, model, 100_000, schemes, 40, rng=0, workers=1)
    long_study = partial(rl.monte_carlo, model, 100_000, schemes, 500, rng=0)
    firth = fit(middle, bias_correction="firth")
    search, pilot = f"{SOLVER}.search", f"{SOLVER}.pilot"
    count_first = f"{SOLVER}.diagnosis.refuse_level_without_cases"
    switches: list[tuple[str, Callable[[], object], str, object]] = [
        ("threads, 10^6 rows", fit(large), "_arrays.threads.MAX_THREADS", 1),
        ("the pilot, 10^6 rows", fit(large), f"{pilot}.MIN_PILOT_ROWS", NEVER),
        ("far-out rows in the pilot, lognormal", fit(skewed), f"{pilot}.FAR_OUT", NEVER),
        ("far-out rows in the pilot, Pareto", fit(heavy), f"{pilot}.FAR_OUT", NEVER),
        ("reading moved rows again, lognormal", fit(skewed), f"{search}.FEW_ROWS", 0),
        ("score-only passes, 10^6 rows", fit(large), f"{search}.ROWS_FOR_CHEAP_PASSES", NEVER),
        ("single precision, 10^4 rows", fit(small), f"{search}.in_single_precision", in_double),
        ("single precision, the flights", fit(frame), f"{search}.in_single_precision", in_double),
        ("the first step, 10^4 rows", fit(small), f"{pilot}._first_step", intercept_only),
        ("one copy of a small x, 10^4 rows", fit(small), "_arrays.rows.SMALL", 0),
        ("counting before solving, a refusal", refusal, count_first, lambda *_: None),
        ("profiles from few rows, 10^5 rows", firth, f"{SOLVER}.condense.MIN_ROWS", NEVER),
        (
            "a profile's points together, 10^4 rows",
            fit(small, bias_correction="firth"),
            "estimators.profile.solve_together",
            lambda _, targets: [None] * len(targets),
        ),
        (
            "a profile from a few directions, 50 levels",
            fit(long_tailed(10**5, 50, 0.01)),
            "estimators.profile.solve_apart",
            lambda _, targets: [None] * sum(map(len, targets.values())),
        ),
        (
            "fewer rows for a level, 250 levels",
            fit(long_tailed(10**6, 250, 0.004)),
            f"{SOLVER}.condense.ROWS_PER_LEVEL",
            ROWS_PER_COEFFICIENT,
        ),
        (
            "contiguous columns, 10^6 x 3",
            fit(data(10**6, 3, 0.005)),
            "_arrays.blocks.VERY_FEW_COLUMNS",
            0,
        ),
        ("one code for all categories, 10^6 rows", fit(labels), "_arrays.tables.merged", tuple),
        ("dot products, a study", study, "_arrays.blocks.FEW_COLUMNS", 0),
        ("single precision, a study", study, "simulation.draws.MIN_VALUES_FOR_SINGLE", NEVER),
        ("Box and Muller's normals, a study", study, "simulation.draws.standard_normals", normals),
        ("processes, a study", long_study, "simulation._workers.MIN_WORK_FOR_PROCESSES", NEVER),
        ("an early stop, a study", study, "simulation.monte_carlo.FOR_SIMULATION", EXACT),
    ]
    for job, work, name, off in switches:
        report(job, work, Rival("switched off", patch(f"rarelogit.{name}", off)(work)))
