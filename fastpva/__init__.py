"""Principal variables analysis: pick the few variables that best stand for all of them."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._assessment.bootstrap import Stability, stability
from ._assessment.compare import Comparison, compare_methods
from ._assessment.held_out import CrossValidation, cross_validate
from ._correlation.estimate import correlation
from ._correlation.primitives import bvn_cdf, polychoric_from_table, rank
from ._correlation.repaired import repair
from ._correlation.result import Correlation, FlaggedPair
from ._data.chunks.base import Chunks
from ._data.chunks.opening import scan
from ._errors import FastPVAWarning, TooLargeError
from ._linalg.repair import Repair
from ._selection.api import select, select_matrix
from ._selection.design import SelectionDesign
from ._selection.details import Coverage, Substitutes
from ._selection.given_subset import explained, relative_efficiency
from ._selection.result import Selection
from ._version import __version__ as __version__

# Loaded on first use, because they need slow or optional imports, or are seldom wanted in a worker.
_SUBMODULES = ("kernels", "multivariate", "plots", "simulation", "sklearn", "toolkit")
_LOADED_LATE = {
    "._files.api": ("inspect", "read", "read_key"),
    "._files.inspection": ("Inspection",),
    "._files.record": ("FileRecord",),
    "._files.uses.new_rows": ("NewRows",),
    "._forms.design": ("FormDesign",),
    "._new_rows": ("read_new",),
    "._files.codebook": ("Codebook",),
    "._files.dataset": ("Dataset",),
    "._files.doubts": ("Doubt", "DoubtError"),
    "._forms.api": ("short_form",),
    "._forms.result": ("ShortForm",),
    "._forms.tables": ("Figures", "Lengths"),
    "._report.api": ("report",),
    "._loading": ("load",),
    "._precompile": ("precompile",),
}

if TYPE_CHECKING:
    from . import kernels, multivariate, plots, simulation, sklearn, toolkit  # noqa: F401
    from ._files.api import inspect, read, read_key
    from ._files.codebook import Codebook
    from ._files.dataset import Dataset
    from ._files.doubts import Doubt, DoubtError
    from ._files.inspection import Inspection
    from ._files.record import FileRecord
    from ._files.uses.new_rows import NewRows
    from ._forms.api import short_form
    from ._forms.design import FormDesign
    from ._forms.result import ShortForm
    from ._forms.tables import Figures, Lengths
    from ._loading import load
    from ._new_rows import read_new
    from ._precompile import precompile
    from ._report.api import report
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return import_module(f".{name}", __name__)
        for module, names in _LOADED_LATE.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Chunks",
    "Codebook",
    "Comparison",
    "Correlation",
    "Coverage",
    "CrossValidation",
    "Dataset",
    "Doubt",
    "DoubtError",
    "FastPVAWarning",
    "Figures",
    "FileRecord",
    "FlaggedPair",
    "FormDesign",
    "Inspection",
    "Lengths",
    "NewRows",
    "Repair",
    "Selection",
    "SelectionDesign",
    "ShortForm",
    "Stability",
    "Substitutes",
    "TooLargeError",
    "bvn_cdf",
    "compare_methods",
    "correlation",
    "cross_validate",
    "explained",
    "inspect",
    "load",
    "polychoric_from_table",
    "precompile",
    "rank",
    "read",
    "read_key",
    "read_new",
    "relative_efficiency",
    "repair",
    "report",
    "scan",
    "select",
    "select_matrix",
    "short_form",
    "stability",
]
