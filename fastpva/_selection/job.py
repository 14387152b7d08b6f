"""Columns and a request, checked once, from which a selection can be run and run again."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

from .._correlation.estimate import estimate, require_matrix
from .._correlation.estimators import METHODS, Estimator
from .._correlation.impute import fill_gaps
from .._data.columns import ColumnSet, nominal_columns, read_columns
from .._errors import OptionValueError, TooLittleDataError, listed
from .._options import Options
from .._prediction.model import Model
from .._runtime.parallel import Runner
from .._runtime.progress import reporter
from .._scoring.blocks import build_blocks, check_categories
from .._scoring.neighbours import in_blocks
from .._scoring.scores import Scores, wide_is_cheaper
from .methods import SELECTION_METHODS
from .noise import stated_noise
from .outcomes import outcome_importance
from .partial import partial_covariances
from .picks import find_picks
from .request import Request, read_request
from .searches.greedy import Path
from .source import Source, from_columns, from_correlation
from .wide import approximated, is_wide

_WAYS_ON = (
    "The default, method='predictive', needs no matrix. Or give wide=True, which approximates "
    "greedy search by any correlation but polychoric."
)


@dataclass(frozen=True)
class Job:
    columns: ColumnSet
    # Its name is the method's, whether or not that is a correlation.
    estimator: Estimator
    request: Request

    @classmethod
    def of(cls, data: Any, q: int | None, options: Options) -> "Job":
        with reporter(options["progress"], "reading", 1, brief=True) as report:
            report(0)
            columns = read_columns(data, options, allow_nominal=options["method"] == "additive")
            report(1)
        check_categories(columns)
        if options["missing"] == "impute" and (nominal := nominal_columns(columns)):
            names = listed([columns.names[j] for j in nominal])
            raise ValueError(f"missing='impute' needs ordered columns, which {names} is not")
        if (
            columns.roles.outcome_names
            and options["outcome_weight"]
            and options["criterion"] == "determinant"
        ):
            raise OptionValueError(
                "criterion", "cannot be 'determinant' with outcomes, which it would ignore"
            )
        if options["noise"] and not SELECTION_METHODS[options["method"]].takes_noise:
            raise OptionValueError(
                "noise", f"needs the predictive or the covariance method, not {options['method']}"
            )
        estimator = Estimator.of(options["method"], options, columns)
        return cls(
            columns,
            estimator,
            read_request(columns.names[: columns.width], q, options, columns.roles),
        )

    @property
    def method(self) -> str:
        return self.estimator.name

    @property
    def model(self) -> Model:
        return SELECTION_METHODS[self.method].model

    def in_blocks(self) -> "Job":
        """For whatever holds rows out, shuffles them or draws them again."""
        options = self.request.options
        return replace(self, columns=in_blocks(self.columns, options["blocks"], options["folds"]))

    def fingerprint(self) -> str:
        """Of the data, and of which columns may be picked."""
        rules = self.request.constraints
        allowed = zlib.crc32(rules.eligible.tobytes())
        return f"{self.columns.fingerprint()} {allowed} {sorted(rules.include)}"

    def model_for(self, source: Source) -> Model:
        """With what the rows of that source settle."""
        if not isinstance(source.data, Scores):
            return self.model
        noise = stated_noise(source, self.request)
        return replace(self.model, noise=noise, as_recorded=source.data.as_recorded)

    @property
    def seconds(self) -> float:
        """A rough cost of one run, on one core."""
        columns, options = self.columns, self.request.options
        rows, count, picks = columns.n_rows, columns.count, self.request.q or columns.count
        seconds = 1e-3 + rows * count * (2e-8 + 1e-9 * picks + 1e-10 * min(rows, count))
        if self.method == "additive":
            seconds += count * (5e-4 + 2e-7 * rows + 1e-8 * picks * min(rows, count))
        elif self.method in METHODS and not self.estimator.gives_gram(columns):
            seconds += count**2 * (1e-6 + 2e-9 * rows + 2e-10 * count)
        if options["missing"] == "impute":
            seconds += columns.has_gaps.sum() * (1e-3 + 1e-6 * rows)
        if options["search"] != "greedy" or options["criterion"] == "frobenius":
            seconds += 0.1 + 1e-9 * count**2 * (count + picks * (options["restarts"] or 0))
        return seconds + options["time_limit"] * (options["search"] == "exact")

    def _takes_wide_route(self) -> bool:
        """It refuses a matrix that cannot fit, before any work is done."""
        columns, options, is_correlation = (
            self.columns,
            self.request.options,
            self.method in METHODS,
        )
        if options["missing"] == "impute":
            columns = replace(columns, has_gaps=columns.has_gaps & columns.is_constant)
        needs_repair = is_correlation and not self.estimator.gives_gram(columns)
        obstacles = {
            f"method={self.method!r}": self.method in ("polychoric", "additive"),
            f"repair={options['repair']!r}": needs_repair and options["repair"] != "auto",
            "covariates": needs_repair and bool(columns.roles.covariate_names),
            f"search={options['search']!r}": options["search"] != "greedy",
            "criterion='frobenius'": options["criterion"] == "frobenius",
        }
        obstacle, wide = next(filter(obstacles.get, obstacles), None), options["wide"]
        if wide and obstacle:
            raise OptionValueError(
                "wide", f"cannot be used with {obstacle}, which needs the matrix"
            )
        if wide is None:
            # Unless asked for, scores stand in for the matrix only where they give it exactly.
            is_cheaper = is_wide if is_correlation and not columns.is_sparse else wide_is_cheaper
            wide = not obstacle and not needs_repair and is_cheaper(columns)
        if is_correlation and not wide:
            require_matrix(columns, self.estimator.dtype.itemsize + 4 * needs_repair, _WAYS_ON)
        return wide

    def source(self, runner: Runner) -> Source:
        columns, roles = self.columns, self.columns.roles
        if columns.is_constant[: columns.width].all():
            raise TooLittleDataError(
                "every column is constant or empty, so there is nothing to select"
            )
        source = replace(self._numbers(runner), roles=roles)
        if not roles.outcome_names:
            return source
        if roles.covariate_names and not source.varies[columns.width :].any():
            raise TooLittleDataError(
                f"the covariates ({listed(roles.covariate_names)}) leave nothing of the outcomes "
                f"({listed(roles.outcome_names)}) to explain"
            )
        scale = "standard" if self.method in METHODS else self.model.scale
        return replace(source, outcome_importance=outcome_importance(columns, scale))

    def _numbers(self, runner: Runner) -> Source:
        wide, estimator = self._takes_wide_route(), self.estimator
        columns = fill_gaps(self.columns, self.request.options, runner)
        if self.method == "additive":
            return from_columns(build_blocks(columns, runner), columns, self.method, None, wide)
        if wide or self.method not in METHODS:
            is_exact = self.method not in METHODS or estimator.gives_gram(columns)
            scores = Scores(
                columns if is_exact else columns.as_one_array(),
                self.model.scale,
                wide,
                estimator.dtype,
                runner,
                is_exact,
                SELECTION_METHODS[self.method].allows_for_chance,
            )
            source = from_columns(scores, columns, self.method, scores.levels, wide)
            return source if is_exact else approximated(source, scores, estimator, runner)
        is_adjusted = bool(columns.roles.covariate_names)
        result = (partial_covariances if is_adjusted else estimate)(columns, estimator, runner)
        is_gram = estimator.gives_gram(columns)
        return from_correlation(result, self.request, runner, True, is_gram)

    def picks_on(self, columns: ColumnSet, runner: Runner) -> Path:
        """The same search on a resample."""
        source = replace(self, columns=columns).source(runner)
        return find_picks(source, self.request, runner, resample=True).path
