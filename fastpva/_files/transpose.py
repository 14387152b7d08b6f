"""Turns a file that has its variables in rows."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import listed
from .._optional import require
from .._tolerances import LONGEST_SCALE, NO_SPREAD
from .bookkeeping import by_name
from .doubts import Doubt, DoubtError
from .numbers import looks_numeric
from .options import ReadOptions
from .patterns import match_columns
from .sheet import Sheet, check_shape, unique_names

_FEATURE_COUNTS = {"chr", "start", "end", "strand", "length"}
_ANNOTATION = re.compile(
    r"(?i)((gene|transcript|exon|effective|eff|tx|chrom)[ _.]?)?"
    r"(chr(om(osome)?)?|seqnames?|start|end|stop|strand|length|width|pos(ition)?|gc([ _.]?content)?"
    r"|entrez([ _.]?(gene)?[ _.]?(id)?)?|m/?z|rt|retention[ _.]?time"
    r"|base[ _.]?mean|aveexpr|log2?[ _.]?(fc|cpm|fold[ _.]?change)|lfcse|fdr|padj"
    r"|(adj[ _.]?)?[pq][ _.]?val(ue)?)([ _.](name|pos(ition)?|bp))?"
)
_GENE = re.compile(r"(?i)(ensembl[ _.]?)?(gene|transcript|probe)[ _.]?(id|name|symbol)?")
_ENSEMBL = re.compile(r"ENS[A-Z]*[GT]\d{5}")
# Samples agree on which genes are high. These are rank correlations with the typical sample.
_ALIKE = 0.8
_UNLIKE = 0.3
_FEWEST_ROWS = 50
_MOST_ROWS = 500
_MOST_COLUMNS = 2000


def _likeness(frame: Any) -> Any:
    """Each column's correlation with the typical column, by rank."""
    ranks = frame.rank(pct=True) - 0.5
    ranks = (ranks - ranks.mean()).fillna(0)
    typical = ranks.median(axis=1)
    return typical @ ranks / np.sqrt((ranks**2).sum() * (typical @ typical) + NO_SPREAD)


def look_like_samples(values: np.ndarray) -> bool:
    """The columns are no ratings, and are about equally spread."""
    some = values[:_MOST_ROWS, :_MOST_COLUMNS]
    frame = require("pandas", "cli").DataFrame(np.where(np.isfinite(some), some, np.nan))
    narrow, wide = (frame.quantile(0.75) - frame.quantile(0.25)).quantile([0.1, 0.9])
    return bool(frame.nunique().median() > LONGEST_SCALE and wide < 5 * narrow)


def names_genes(first: Any) -> bool:
    """Whether a first column of names has the heading, or the ids, of genes."""
    is_ensembl = all(_ENSEMBL.match(str(name)) for name in first.iloc[:_FEWEST_ROWS])
    return first.dtype.kind == "O" and (is_ensembl or bool(_GENE.fullmatch(first.name)))


def _unlike_samples(frame: Any) -> list[str]:
    """The columns that do not go with the rest, such as a gene's length under any name."""
    if len(frame) < _FEWEST_ROWS or not 2 < frame.shape[1] <= _MOST_COLUMNS:
        return []
    numbers = frame.iloc[:_MOST_ROWS].apply(require("pandas", "cli").to_numeric, errors="coerce")
    likeness = _likeness(numbers)
    is_unlike = (likeness < _UNLIKE) & (numbers.count() >= _FEWEST_ROWS)
    return likeness.index[is_unlike].tolist() if likeness.median() > _ALIKE else []


def _matching(pattern: str, names: Sequence[str]) -> list[str]:
    try:
        return match_columns([pattern], names, "")
    except ValueError:
        return []


def transposed(sheet: Sheet, options: ReadOptions) -> tuple[Sheet, ReadOptions]:
    """The turned sheet, and the options without those that named the file's own columns."""
    frame = sheet.frame
    notes = list(sheet.notes)
    columns = sheet.frame.columns.tolist()
    check_shape(*frame.shape[::-1])
    text = [name for name, kind in frame.dtypes.items() if kind.kind not in "biuf"]
    prose = [name for name in text if not any(looks_numeric(str(x)) for x in frame[name][:1000])]
    about_rows = {*prose, *by_name(frame), *{columns[0]}.intersection(text)}
    if columns[0].lower() == "geneid":
        about_rows |= {columns[0], *(name for name in columns if name.lower() in _FEATURE_COUNTS)}
    heading = next((name for name in columns if name in about_rows), None)
    if heading:
        names = frame[heading].astype(object).fillna("").map(str).tolist()
        names = [name.removesuffix(".0") for name in names] if heading not in text else names
        notes.append(f"Transposed, with the names in {heading!r}.")
    else:
        names = [f"{sheet.row_word}_{line}" for line in frame.index]
        notes.append(
            f"Transposed. No column holds names, so each is named by its {sheet.row_word}."
        )
    names = unique_names(names, notes)

    def own(patterns: Sequence[str]) -> tuple[set[str], list[str]]:
        """The file's columns that the patterns name, and the patterns that are for variables."""
        found = {
            each: [] if _matching(each, names) else _matching(each, columns) for each in patterns
        }
        return {n for each in found.values() for n in each}, [p for p in found if not found[p]]

    (dropped, drop), (kept, keep) = own(options.drop), own(options.keep)
    about_rows = (about_rows | dropped) - (kept - {heading})
    samples = [name for name in columns if name not in about_rows]
    suspects = {*_unlike_samples(frame[samples]), *filter(_ANNOTATION.fullmatch, samples)} - kept
    if likely := [name for name in samples if name in suspects]:
        problem = f"{listed(likely, 10)} may describe the rows, and would become samples"
        otherwise = f"Give a sample to {options.spell('keep')}"
        raise DoubtError([Doubt("Annotation", problem, {"drop": likely}, otherwise)])
    if annotation := [name for name in columns if name in about_rows and name != heading]:
        notes.append(f"Left out as annotation: {listed(annotation, 10)}.")
    turned = require("pandas", "cli").DataFrame(frame[samples].to_numpy().T, samples, names)
    sheet = Sheet(
        turned, sheet.format, notes, "the file's column", decimal=sheet.decimal, is_turned=True
    )
    return sheet, options.but(drop=drop, keep=keep)
