"""Runs a prediction on new rows, which may come in chunks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .._data.chunks.base import Chunks
from .._data.chunks.opening import as_chunks
from .._data.sparse import is_annotated, layer_in
from .._data.table import is_labelled
from .._errors import warn_once
from .predictor import Predictor

# It takes some rows, and a list to which it adds its notes.
Predict = Callable[[Any, list[str]], Any]


def with_warning(predict: Predict, depth: int, data: Any) -> Any:
    notes: list[str] = []
    predicted = predict(data, notes)
    warn_once(notes, depth)
    return predicted


def by_chunk(predict: Predict, chunks: Chunks, width: int) -> Any:
    return chunks._mapped(partial(with_warning, predict, 0), width)


def one_end(interval: Predict, side: int, data: Any, notes: list[str]) -> Any:
    return interval(data, notes)[side]


def new_chunks(data: Any, predictor: Predictor, codes: dict[str, list[float]]) -> Chunks | None:
    """With only the columns that are needed, where their names tell. None for data in memory.

    `codes` stood for gaps in the file that the predictor was fitted to.
    """
    picks = predictor.picks
    chunks = as_chunks(data, layer_in(data, picks.layer) if is_annotated(data) else None)
    chunks = chunks and (chunks._with_codes(codes) or chunks)
    if chunks is None or not (picks.is_labelled and is_labelled(chunks.names)):
        return chunks
    needed = set(predictor.names if predictor.others else picks.names)
    there = [j for j, name in enumerate(chunks.names) if name in needed]
    return chunks._only(there) if there else chunks
