"""Columns and a request, checked once, from which a selection can be run and run again."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from .._correlation.estimators import Settings
from .._correlation.impute import fill_gaps
from .._data.columns import ColumnSet, nominal_columns, read_columns
from .._errors import OptionValueError, TooLittleDataError, listed
from .._files.dataset import Dataset
from .._options import Options
from .._prediction.model import Model
from .._runtime.parallel import Runner
from .._runtime.progress import reporter
from .._scoring.blocks import check_categories
from .._scoring.neighbours import design_effect, in_blocks
from .methods import SELECTION_METHODS
from .methods.base import SCALE_NAMES, SelectionMethod, after_covariates
from .objective import PickSequence
from .outcomes import outcome_importance
from .picks import find_picks
from .read_request import read_request
from .request import Request
from .sources.base import Source


def check_floor(method: SelectionMethod, has_outcomes: bool) -> None:
    if method.is_latent or not method.has_covariance:
        why = (
            "has shares that recorded answers cannot reach" if method.is_latent else "has no matrix"
        )
        raise OptionValueError(
            "floor", f"cannot be used with the {method.name} method, which {why}"
        )
    if has_outcomes:
        raise OptionValueError(
            "floor",
            "cannot be used with outcomes, which it would ignore. To hold a column to a floor "
            "without picking it, exclude it",
        )


def with_declared(options: Options, data: Any) -> Options:
    """With the bundles of a file's codebook, and with its costs where anything needs them.

    Costs that are given by name replace only those.
    """
    if not isinstance(data, Dataset):
        return options
    options = options.copy()
    costs = options["costs"]
    if options["bundles"] is None:
        bundles = data.bundles
        options["bundles"] = bundles or None
        if isinstance(costs, Mapping) and data.costs:
            own = {name: cost for key, cost in costs.items() for name in bundles.get(key, [key])}
            options["costs"] = data.costs | own
    needs_costs = options["budget"] is not None or options["floor"] is not None
    if costs is None and needs_costs:
        options["costs"] = data.costs or None
    return options


@dataclass(frozen=True)
class Job:
    columns: ColumnSet
    method: SelectionMethod
    settings: Settings
    request: Request

    @classmethod
    def of(cls, data: Any, q: int | None, options: Options) -> "Job":
        method = SELECTION_METHODS[options["method"]]
        narrowing = Runner(Runner.of(options).threads) if method.takes_bytes else None
        with reporter(options["progress"], "reading", 1, brief=True) as report:
            report(0)
            columns = read_columns(data, options, method.takes_nominal, narrowing)
            report(1)
        check_categories(columns)
        missing = options["missing"]
        is_imputed = missing == "impute" or (missing == "planned" and not columns.complete)
        if is_imputed and (nominal := nominal_columns(columns)):
            names = listed([columns.names[j] for j in nominal])
            raise ValueError(f"missing={missing!r} needs ordered columns, which {names} is not")
        if (
            columns.roles.outcome_names
            and options["outcome_weight"]
            and options["criterion"] == "determinant"
        ):
            raise OptionValueError(
                "criterion", "cannot be 'determinant' with outcomes, which it would ignore"
            )
        if options["noise"] and not method.takes_noise:
            raise OptionValueError(
                "noise", f"needs the predictive or the covariance method, not {method.name}"
            )
        if options["floor"] is not None:
            check_floor(method, bool(columns.roles.outcome_names and options["outcome_weight"]))
        options = with_declared(options, data)
        settings = Settings.of(options, columns)
        request = read_request(columns.names[: columns.width], q, options, columns.roles)
        return cls(columns, method, settings, request)

    @property
    def model(self) -> Model:
        return replace(self.method.model, planned=self.is_planned)

    @property
    def is_planned(self) -> bool:
        """Whether everyone will answer the picks."""
        return self.request.options["missing"] == "planned"

    @property
    def predicted_share_of(self) -> str:
        return SCALE_NAMES[self.model.scale] + after_covariates(self.columns.roles.covariate_names)

    def in_blocks(self) -> "Job":
        """For whatever holds rows out, shuffles them or draws them again."""
        options = self.request.options
        return replace(self, columns=in_blocks(self.columns, options["blocks"], options["folds"]))

    def fingerprint(self) -> str:
        """Of the data, and of which columns may be picked."""
        return f"{self.columns.fingerprint()} {self.candidates_code()}"

    def candidates_code(self) -> str:
        rules = self.request.constraints
        return f"{zlib.crc32(rules.eligible.tobytes())} {sorted(rules.include)}"

    def model_for(self, source: Source) -> Model:
        """With what the rows of that source settle."""
        return source.settled(self.model, self.request)

    def source(self, runner: Runner) -> Source:
        self.require_variation()
        source = self.with_roles(self._numbers(runner))
        if not self.request.counts_freedom:
            return source
        found = design_effect(self.columns, self.request.options["blocks"], self.columns.groups)
        return replace(source, design_effect=found)

    def require_variation(self) -> None:
        if self.columns.is_constant[: self.columns.width].all():
            raise TooLittleDataError(
                "every column is constant or empty, so there is nothing to select"
            )

    def with_roles(self, source: Source) -> Source:
        columns = self.columns
        roles = columns.roles
        source = replace(source, roles=roles)
        if not roles.outcome_names:
            return source
        if roles.covariate_names and not source.varies[columns.width :].any():
            raise TooLittleDataError(
                f"the covariates ({listed(roles.covariate_names)}) leave nothing of the outcomes "
                f"({listed(roles.outcome_names)}) to explain"
            )
        importance = outcome_importance(columns, self.method.source_scale)
        return replace(source, outcome_importance=importance)

    def _numbers(self, runner: Runner) -> Source:
        options = self.request.options
        wide = self.method.takes_wide_route(self.columns, self.settings, options)
        columns = fill_gaps(self.columns, options, runner)
        return self.method.source(columns, self.settings, self.request, wide, runner)

    def picks_on(self, columns: ColumnSet, runner: Runner) -> PickSequence:
        """The same search on a resample."""
        source = replace(self, columns=columns).source(runner)
        return find_picks(source, self.request, runner, resample=True).path
