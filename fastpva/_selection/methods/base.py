"""What a method of selection declares about itself, and what it must be able to build."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass

from ..._correlation.estimators import Settings
from ..._data.chunks.opening import needs_all_rows
from ..._data.columns import ColumnSet
from ..._errors import OptionValueError, listed
from ..._options import Options
from ..._prediction.model import Model
from ..._runtime.parallel import Runner
from ..._runtime.passes import Passes
from ..._scoring.described import Described
from ..._scoring.scores import wide_is_cheaper
from ..request import Request
from ..sources.base import Source

DEFAULT_MODEL = Model("expected normal")
# What each scale's variance is that of, for printing.
SCALE_NAMES = {
    "expected normal": "the variance of the expected normal scores",
    "ranks": "the variance of the standardised ranks",
    "normal ranks": "the variance of the normal scores of the ranks",
    "standard": "the variance of the standardised values",
    "recorded": "the variance of the recorded values",
}


@dataclass(frozen=True)
class InPasses:
    """What is known once the first pass over some rows is done."""

    # The outline, which knows the constant columns, and whether it has every row.
    columns: ColumnSet
    is_by_row: bool
    found: Described
    settings: Settings
    request: Request


class SelectionMethod(ABC):
    """Everything that depends on the method is asked of this object, and never of its name."""

    name: str
    # With the number of rows, the end of a result's title.
    basis: str
    # For the methods paragraph of a report: how the variables were represented, and what follows
    # the description of a greedy search on the trace.
    description: str
    greedy_description = ""
    # How its picks predict.
    model: Model

    # Whether its own share is of latent variables, which recorded answers cannot reach.
    is_latent = False
    # Whether it takes each pick as a noisy reading, and discounts gains for chance.
    allows_for_chance = False
    # Whether the error of future readings can be stated.
    takes_noise = False
    # Whether a column may be of classes with no order.
    takes_nominal = False
    # Whether it works on small whole numbers as bytes.
    takes_bytes = False
    # Whether each pair of columns is judged by the rows that it shares.
    is_pairwise = False
    # Whether it selects from a covariance, which substitutes and coefficients need.
    has_covariance = True
    # Whether it can work without a p by p matrix when the caller asks.
    allows_wide = True
    # Whether it treats the columns that are ordinal differently from the rest.
    needs_kinds = False

    @abstractmethod
    def source(
        self, columns: ColumnSet, settings: Settings, request: Request, wide: bool, runner: Runner
    ) -> Source:
        """The numbers to pick from. If `wide`, they hold no p by p matrix."""

    def refuse_in_chunks(self, options: Options) -> None:
        """Raise unless `source_in_passes` can serve these options."""
        raise ValueError(needs_all_rows(f"the {self.name} method"))

    def source_in_passes(self, job: InPasses, runner: Runner) -> Passes[Source]:
        """The numbers to pick from, for rows that come in parts."""
        raise NotImplementedError

    @property
    def share_of(self) -> str:
        if self.is_latent:
            return "the variance of the latent variables"
        return SCALE_NAMES[self.model.scale]

    @property
    def source_scale(self) -> str:
        """The scale of the source's variances, against which outcomes are weighed."""
        return self.model.scale

    def takes_wide_route(self, columns: ColumnSet, settings: Settings, options: Options) -> bool:
        """It is asked before any work is done, so it can refuse a job at once."""
        return self._wide_if(wide_is_cheaper(columns), options, obstacles=[])

    def _wide_if(self, by_default: bool, options: Options, obstacles: list[str]) -> bool:
        """`obstacles` name whatever else needs the matrix."""
        if not self.allows_wide:
            obstacles = [f"method={self.name!r}"]
        if options["search"] != "greedy":
            obstacles = [*obstacles, f"search={options['search']!r}"]
        if options["criterion"] == "frobenius":
            obstacles = [*obstacles, "criterion='frobenius'"]
        if options["wide"] is None:
            return by_default and not obstacles
        if options["wide"] and obstacles:
            raise OptionValueError(
                "wide", f"cannot be used with {obstacles[0]}, which needs the matrix"
            )
        return options["wide"]


def after_covariates(names: list[Hashable]) -> str:
    return f", once {listed(names)} {'is' if len(names) == 1 else 'are'} taken out" if names else ""
