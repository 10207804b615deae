"""Monte Carlo studies of the estimators."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rarelogit._arrays.inputs import MEMORY_LIMIT, Rng, as_size, require_memory
from rarelogit._arrays.rows import Rows
from rarelogit.errors import NoEstimateError
from rarelogit.estimators._solver.search import FOR_SIMULATION
from rarelogit.estimators.methods import BiasCorrection, CovType, Method
from rarelogit.estimators.sample import Sample
from rarelogit.generators.model import Model, require_model
from rarelogit.schemes import Scheme, as_scheme
from rarelogit.simulation._progress import progress_bar
from rarelogit.simulation._workers import replicated
from rarelogit.simulation.draws import AllRows, cheapest_source
from rarelogit.simulation.study import Study


def monte_carlo(
    model: Model,
    n: int,
    schemes: Scheme | Iterable[Scheme],
    replications: int = 1000,
    *,
    rng: Rng = None,
    cov_type: CovType = "auto",
    bias_correction: BiasCorrection = None,
    workers: int | None = None,
) -> Study:
    """Draw many data sets from a model, and fit each with every scheme.

    Parameters
    ----------
    model : Model
    n : int
        The rows in a data set.
    schemes : sequence of Scheme
        All see the same data within a replication. Schemes that differ only in their correction
        also see the same counts.
    replications : int
    rng : int or numpy.random.Generator, optional
    cov_type, bias_correction
        As for `fit`.
    workers : int, optional
        How many cores to use at most. The results do not depend on it.

    Returns
    -------
    Study
        A fit that does not exist, as under separation, is counted in ``failed``.

    Notes
    -----
    With Gaussian covariates and only uniform `Undersampling`, just the rows that are kept are
    drawn. That is exact in distribution, and its cost does not depend on n. The intervals after
    weights are then those of the sample alone, the jackknife's, and otherwise those from all rows.
    The printed study names them.

    Estimates are exact to about 1e-3 of a standard error, and standard errors to about 0.5%.

    A study of more than a few seconds runs in several processes, which stay for five minutes in
    case of another. One with a scheme, a pi0(x) or covariates of your own stays in this process.

    A study that needs more than 4 GiB of memory is refused.

    Examples
    --------
    >>> import rarelogit as rl
    >>> schemes = [rl.FullData(), rl.Undersampling(0.1)]
    >>> study = rl.monte_carlo(rl.Model(-4.0, [1.0]), 5000, schemes, replications=20, rng=0)
    >>> study.params.shape, int(study.failed.sum())
    ((2, 20, 2), 0)
    """
    require_model(model)
    n, replications = as_size(n, "n"), as_size(replications, "replications")
    schemes = tuple(map(as_scheme, schemes if isinstance(schemes, Iterable) else [schemes]))
    if not schemes:
        raise ValueError("schemes must hold at least one scheme.")
    drawn = [scheme.for_population(model.covariates.coding) for scheme in schemes]
    methods = [Method(s, cov_type, bias_correction, accuracy=FOR_SIMULATION) for s in drawn]
    source = cheapest_source(model, n, drawn)
    shape = (len(schemes), replications, len(model.theta))
    data_bytes = 8 * source.rows * (2 * len(model.beta) + 4)
    require_memory(
        data_bytes + 24 * np.prod(shape, dtype=float),
        f"A study with {source.rows:,.0f} rows in each of {replications:,} replications",
    )
    most = int(MEMORY_LIMIT // max(data_bytes, 1))
    most = most if workers is None else min(most, as_size(workers, "workers"))
    experiment = _Experiment(source, methods, int(np.random.default_rng(rng).integers(2**63)))
    params, se, pvalues = figures = np.empty((3, *shape))
    n1, names = np.zeros(replications, int), [set[str]() for _ in schemes]
    outcomes = replicated(
        experiment.replicate,
        replications,
        values=source.rows * (len(model.beta) + 2),
        fits=len(schemes),
        most_workers=most,
        may_use_processes=experiment.is_built_in,
    )
    with progress_bar(replications) as bar:
        for r, outcome in enumerate(outcomes):
            n1[r], figures[:, :, r] = outcome.cases, outcome.figures
            for used, name in zip(names, outcome.methods, strict=True):
                used.update(name.split(" and ") if name else ())
            bar.update(1)
    used_methods = tuple(" and ".join(sorted(used)) or "none" for used in names)
    return Study(model, n, schemes, params, se, n1, pvalues, used_methods)


class _Outcome(NamedTuple):
    """``figures`` holds each scheme's estimates, standard errors and p-values, or NaN."""

    cases: int
    figures: np.ndarray
    methods: list[str]


@dataclass(frozen=True)
class _Experiment:
    source: AllRows
    methods: list[Method]
    entropy: int

    @property
    def is_built_in(self) -> bool:
        """Whether it runs none of the user's code, of which a process could keep an old copy."""
        schemes = [method.scheme for method in self.methods]
        model = self.source.model
        marginals = [each.dist for each in getattr(model.covariates, "distributions", ())]
        parts = [model, model.covariates, *marginals, *schemes]
        is_ours = all(type(part).__module__.startswith(("rarelogit.", "scipy.")) for part in parts)
        return is_ours and not any(scheme.uses_x for scheme in schemes)

    def replicate(self, r: int) -> _Outcome:
        # Each replication has its own stream, so neither their order nor the workers matter.
        generator = np.random.Generator(np.random.SFC64([self.entropy, r]))
        source, theta, count = self.source, self.source.model.theta, len(self.methods)
        x, y = source.draw(generator)
        figures, names = np.full((3, count, len(theta)), np.nan), [""] * count
        if not y.any():
            return _Outcome(0, figures, names)
        rows = Rows(x, len(x), precision=x.dtype.type)
        rows, start = rows if x.dtype == np.float32 else rows.centred(), theta
        after_data = generator.bit_generator.state
        for s, method in enumerate(self.methods):
            # The same random numbers give the same counts to both corrections of a scheme.
            generator.bit_generator.state = after_data
            scheme = method.scheme.on_rows(x)
            counts = source.counts(scheme, x, y, generator)
            sample = Sample(rows, y, scheme, counts, scheme.moments(x), source.is_whole)
            try:
                peak = method.search.run(sample.likelihood, None, start)
                intervals = method.intervals(sample, peak, null=theta)
            except NoEstimateError:
                continue
            figures[:, s] = intervals.params, intervals.se, intervals.pvalues(theta)
            names[s] = intervals.method
            if len(sample.likelihood.y) == len(y):
                start = intervals.params
        return _Outcome(int(np.count_nonzero(y)), figures, names)
