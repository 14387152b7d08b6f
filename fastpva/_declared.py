"""Turns the declarations in `_options` into checks, signatures and documentation."""

import functools
import inspect
import textwrap
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import numpy as np

from ._errors import (
    OptionTypeError,
    OptionValueError,
    check_choice,
    check_count,
    check_number,
    listed,
)
from ._lazy import lazy

Function = TypeVar("Function", bound=Callable[..., Any])
# Takes an option's name and value, and returns the value to use or raises.
Check = Callable[[str, Any], Any]

# Text for parameters that several docstrings share, by the word that stands for it in braces.
SHARED_TEXT = {
    "data": """data : table
    Rows by variables: an array, a mapping of columns, or a pandas, Polars or Arrow table;
    also a sparse matrix or an AnnData object. NaN marks a gap.""",
    "chunks": "    Rows may also come in chunks, from any source that `scan` takes.",
    "q": """q : int, optional
    How many columns or bundles to pick. With no `q`, `target`, `floor` or `budget`, all are
    put in order.""",
    "matrix": "matrix : table or Correlation\n    A symmetric covariance or correlation matrix.",
    "ax": "ax : matplotlib.axes.Axes, optional\n    Where to draw. The default is a new figure.",
    "x": "x : table or Correlation\n    Rows by variables, or their covariance matrix.",
    "block": "table or columns\n    A block of columns: their values, or with `data` their names.",
    "block_data": "data : table or Correlation, optional\n    Rows, or a matrix, with every block.",
    "table_data": "data : table, optional\n    Rows by variables, with all the named columns.",
    "classes": "classes : column\n    The class of each row, or with `data` the column's name.",
    "n_components": "n_components : int, optional\n    How many to find. The default is all.",
    "end": """end : {'both', 'largest', 'smallest'}, default 'both'
    Which eigenvalues to find. With "both", half of `n_components` come from each end.""",
    "penalty": """penalty : float or matrix, optional
    A ridge weight or a semidefinite matrix. It is added to the covariance, so units matter. By
    default, or with "auto", it is the ridge that does best in held-out rows.""",
    "curves": """df : float or "auto", optional
    In place of `penalty`, for a block whose rows are curves: the degrees of freedom of its
    coefficients, above 2, under a penalty on their roughness. "auto" chooses by held-out rows.
grid : array, optional
    The points of those curves. The default is the columns' labels if they are numbers, and
    otherwise even steps.""",
    "seed": "seed : int or numpy.random.Generator, default 0\n    The source of the draws.",
    "methods": """methods : str, sequence or mapping, optional
    Names of methods, or a mapping from labels to names or to functions. A function takes rows by
    variables and returns a correlation matrix. By default, "predictive" and each correlation.""",
    "settings": """transformations : {'none', 'continuous', 'ordinal'} or a sequence, default all
    How columns are distorted; see `transform`. "polychoric" is run on ordinal ones alone.
replicates : int, default 1000
    How many tables to simulate in each setting.
p : int, optional
    The number of variables. The default is 10, or the size of `matrix`.
matrix : table or Correlation, optional
    The true correlation matrix of every replicate. By default each draws its own.""",
    "paper": "Clark-Boucher and Miller, *Principal variables analysis for non-Gaussian data*.",
}


@dataclass(frozen=True)
class Option:
    """One option of a call. A number, a truth value or a choice is checked by its type.

    Attributes
    ----------
    default : object
        What it is if it is not given.
    check : function or None
        It takes the option's name and value, and returns the value to use or raises.
    help : str
        What it means, in sentences.
    type : type
        Its type hint.
    """

    default: Any
    check: Check | None
    help: str
    type: Any = None

    @lazy
    def choices(self) -> tuple[str, ...]:
        """The words that it can be, if it is one of a few."""
        return typing.get_args(self.type) if typing.get_origin(self.type) is Literal else ()

    @lazy
    def scalar(self) -> Any:
        """bool, int, float or str, if a value is one of those."""
        kinds = (kind for kind in (bool, int, float) if self.type in (kind, kind | None))
        return str if self.choices else next(kinds, None)

    def read(self, name: str, value: object) -> Any:
        """The value to use, or an `OptionError`. Names of columns are checked only on use."""
        if value is None and self.default is None:
            return None
        if self.choices:
            check_choice(name, value, self.choices)
        elif self.scalar:
            value = {bool: check_truth, int: _whole, float: check_number}[self.scalar](name, value)
        return self.check(name, value) if self.check else value


def check_option(name: str, value: object, kind: object, least: int | None = None) -> Any:
    """Check an argument of your own as the options are checked.

    Parameters
    ----------
    name : str
        For the message.
    value : object
        What was given.
    kind : type
        bool, int, float, or a `Literal` of words.
    least : int, optional
        The lowest that a number may be.

    Returns
    -------
    object
        The value, unless an `OptionError` is raised.

    Examples
    --------
    >>> from fastpva import toolkit
    >>> toolkit.check_option("most", 3, int, least=1)
    3
    """
    check = None if least is None else at_least(least)
    return Option(..., check, "", kind).read(name, value)


def check_truth(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise OptionTypeError(name, f"must be True or False, not {value!r}")
    return bool(value)


def _whole(name: str, value: Any) -> int:
    return check_count(name, value, least=-np.inf)


def at_least(least: int) -> Check:
    def check(name: str, value: float) -> float:
        if not value >= least:
            raise OptionValueError(name, f"must be at least {least}, not {value}")
        return value

    return check


def up_to(most: float) -> Check:
    def check(name: str, value: float) -> float:
        if not 0 <= value <= most:
            raise OptionValueError(name, f"must be from 0 to {most:,}, not {value}")
        return value

    return check


def between(least: int, most: int) -> Check:
    return functools.partial(check_count, least=least, most=most)


def share(name: str, value: float) -> float:
    if not 0 < value <= 1:
        raise OptionValueError(name, f"must be a share above 0 and at most 1, not {value}")
    return value


def finite(name: str, value: float) -> float:
    if not 0 <= value < np.inf:
        raise OptionValueError(name, f"must be finite and at least 0, not {value}")
    return value


def float_type(name: str, value: Any) -> np.dtype:
    try:
        if np.dtype(value) in (np.float64, np.float32):
            return np.dtype(value)
    except TypeError:
        pass
    raise OptionValueError(name, f"must be float64 or float32, not {value}")


def shows_progress(name: str, value: Any) -> Any:
    if not (isinstance(value, bool) or callable(value)):
        raise OptionTypeError(name, f"must be None, True, False or a function, not {value!r}")
    return value


def runs_tasks(name: str, value: Any) -> Any:
    if not hasattr(value, "submit"):
        raise OptionTypeError(name, f"must be a concurrent.futures executor, not {value!r}")
    return value


@functools.cache
def declared(group: type) -> dict[str, Option]:
    """The options of one of the classes in `_options`."""
    hints = typing.get_type_hints(group, include_extras=True).items()
    return {name: replace(hint.__metadata__[0], type=hint.__origin__) for name, hint in hints}


def options_of(call: Callable[..., Any]) -> dict[str, Option]:
    """The options of a call, from which a front end can make its own flags or fields.

    Parameters
    ----------
    call : function
        One that takes ``**options``, such as `fastpva.select` or `fastpva.read`.

    Returns
    -------
    dict
        Each `Option` by its name.

    Examples
    --------
    >>> from fastpva import select, toolkit
    >>> toolkit.options_of(select)["search"].choices
    ('greedy', 'swap', 'exact')
    """
    return dict(declared(typing.get_args(call.__annotations__["options"])[0]))


def read_options(
    call: str, group: type, given: Mapping[str, Any], among: type | None = None
) -> Any:
    """The options that were given, checked, and the defaults of the rest and of those `among`."""
    options = declared(group)
    if unknown := [name for name in given if name not in options]:
        raise TypeError(f"{call} has no option {listed(unknown)}")
    defaults = {name: option.default for name, option in declared(among or group).items()}
    return defaults | {name: options[name].read(name, value) for name, value in given.items()}


def differing(group: type, given: Mapping[str, Any]) -> list[str]:
    """The options that were given something other than their default."""
    defaults = {name: option.default for name, option in declared(group).items()}
    return [
        name
        for name, value in given.items()
        if type(value) is not type(defaults[name]) or value != defaults[name]
    ]


def _described(name: str, option: Option) -> str:
    kind = "{" + ", ".join(map(repr, option.choices)) + "}" if option.choices else ""
    kind = kind or getattr(option.scalar, "__name__", "")
    default = "optional" if option.default in (None, ()) else f"default {option.default!r}"
    text = textwrap.indent(textwrap.fill(option.help, 84), "    ")
    return f"{name} : {kind}{', ' if kind else ''}{default}\n{text}"


def documented(function: Function) -> Function:
    """Spell out ``**options`` in a signature, and in a docstring where that word stands in braces.

    Parameters
    ----------
    function : function
        Its options are annotated as ``Unpack[SelectorOptions]``, or by another such class.

    Returns
    -------
    function
        The same one.

    Examples
    --------
    >>> import inspect, typing
    >>> from fastpva import toolkit
    >>> @toolkit.documented
    ... def fit(**options: typing.Unpack[toolkit.SelectorOptions]): ...
    >>> inspect.signature(fit).parameters["search"].default
    'greedy'
    """
    texts = dict(SHARED_TEXT)
    signature = inspect.signature(function)
    if "options" in signature.parameters:
        *named, rest = signature.parameters.values()
        options = options_of(function)
        named += [
            inspect.Parameter(name, rest.KEYWORD_ONLY, default=each.default, annotation=each.type)
            for name, each in options.items()
        ]
        function.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
        texts["options"] = "\n".join(_described(*each) for each in options.items())
    function.__doc__ = inspect.cleandoc(function.__doc__ or "")
    for word, text in texts.items():
        function.__doc__ = function.__doc__.replace(f"{{{word}}}", text)
    return function
