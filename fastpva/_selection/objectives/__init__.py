"""What a search minimises. Each criterion is the file of that name, with an `objective` in it."""

from importlib import import_module

from ..._errors import OptionValueError
from ..._runtime.parallel import Runner
from ..._scoring.blocks import Blocks
from ..noise import readings_for
from ..request import Request
from ..source import Source
from .additive import Additive
from .base import Objective
from .trace import Trace


def _by_trace(source: Source, request: Request, runner: Runner) -> Objective:
    if isinstance(source.data, Blocks):
        return Additive(source.data, request.importance, source.width)
    return Trace(source, request, readings_for(source, request, runner))


def objective_for(source: Source, request: Request, runner: Runner) -> Objective:
    """The one place that chooses. Whatever the criterion, subsets are listed by the trace."""
    objective = _by_trace(source, request, runner)
    criterion = request.options["criterion"]
    search = request.options["search"]
    if criterion != "trace":
        if not isinstance(objective, Trace):
            raise OptionValueError("criterion", f"must be 'trace' for the {source.method} method")
        module = import_module(f"{__name__}.{criterion}")
        objective = module.objective(source, request, objective.readings, objective)
    if search not in objective.searches:
        raise OptionValueError(
            "search",
            f"must be {' or '.join(map(repr, objective.searches))} here: this method and criterion "
            "take no other search",
        )
    return objective
