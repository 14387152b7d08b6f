"""Splines and indicators of the columns as a source, for additive selection."""

from dataclasses import dataclass

from ..._errors import OptionValueError
from ..._runtime.parallel import Runner
from ..._scoring.blocks import Blocks
from ..objective import Objective
from ..objectives.additive import Additive
from ..objectives.bundles.splines import BoughtSplines
from ..request import Request
from ..subset import Answered
from .base import Source


@dataclass(frozen=True, kw_only=True)
class SplineSource(Source):
    blocks: Blocks

    def objective(self, request: Request, runner: Runner) -> Objective:
        if request.options["criterion"] != "trace":
            raise OptionValueError("criterion", f"must be 'trace' for the {self.method} method")
        additive = Additive(self.blocks, request.importance, self.width)
        if request.purchases:
            return BoughtSplines(additive, request.purchases, self.independent_rows)
        return additive

    def subset(self, picks: list[int], request: Request, threads: int) -> Answered:
        return Answered.of_splines(self.blocks, picks, self.reported(request))
