"""What a `Selection` works out on request from the rows that it was made from."""

import contextlib
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from .._errors import TooLittleDataError, listed
from .._lazy import lazy
from .._options import Options
from .._prediction.fitting import Fitting, Shared
from .._prediction.model import Model
from .._prediction.others import Others
from .._prediction.predictor import Predictor
from .._prediction.shares import outcome_shares
from .._runtime.parallel import Runner
from .job import Job
from .outcomes import outcome_importance
from .picks import Picks
from .shuffling import rows_when_spelled_out, shuffled, spelled_out
from .subset import Answered, Subset

# Shuffles are averaged until they hold about this many values, by when their mean is steady.
_SHUFFLED_VALUES = 10**6
_MOST_SHUFFLES = 10


@dataclass(frozen=True)
class FitWithoutRows:
    """What a saved file or a pickle keeps of a `FitWithRows`. It holds no person."""

    predictor: Predictor
    noise_share: float | None
    # How the rows were shuffled for that, in words.
    shuffling: str
    # Of the data. A saved file has none.
    fingerprint: str | None = None
    kept_others: Others | None = None

    @property
    def others(self) -> Others:
        if self.kept_others is None:
            raise ValueError(
                "this copy of the selection predicts from the picks alone: save the original with "
                "others=True"
            )
        return self.kept_others

    @property
    def known_noise_share(self) -> float | None:
        return self.noise_share


@dataclass(frozen=True)
class FitWithRows:
    job: Job
    model: Model
    found: Picks
    threads: int

    @property
    def picks(self) -> list[int]:
        return self.found.path.picks

    @lazy
    def job_in_blocks(self) -> Job:
        return self.job.in_blocks()

    @lazy
    def _fitting(self) -> Fitting:
        columns = self.job_in_blocks.columns
        importances = self.job.request.importance, outcome_importance(columns, self.model.scale)
        runner = Runner(self.threads)
        return Fitting(columns, self.picks, self.model, importances, self._repick, runner)

    @property
    def predictor(self) -> Predictor:
        return self._fitting.predictor

    @property
    def shared(self) -> Shared:
        return self._fitting.shared

    @property
    def others(self) -> Others:
        return self._fitting.others

    def restored(self, with_others: bool) -> FitWithoutRows:
        others = self._fitting.shared_others() if with_others else None
        return FitWithoutRows(
            self.shared.predictor, self.known_noise_share, self.shuffling, self.fingerprint, others
        )

    @property
    def fingerprint(self) -> str:
        return self.job.fingerprint()

    def withheld_notes(self) -> list[str]:
        """What a shared copy lacks."""
        columns = self.job.columns
        shared = self.shared
        is_thin = shared.is_withheld & ~shared.is_hidden
        is_thin &= columns.roles.set_aside | ~columns.is_constant[: columns.width]

        def named(positions: Any) -> list[Hashable]:
            return [columns.names[j] for j in positions]

        thin = [*dict.fromkeys([*named(np.flatnonzero(is_thin)), *shared.thin_outcomes])]
        unused, hidden = named(shared.unused_picks), named(np.flatnonzero(shared.is_hidden))
        found = {
            "Kept as their means, in whole or for a class, since fewer than five people set them "
            "apart": thin,
            "Not predicted from, where fewer than five people have the value": unused,
            "Not kept, since they may name people": hidden,
        }
        return [f"{why}: {listed(names)}." for why, names in found.items() if names]

    def _repick(self, rows: np.ndarray) -> list[int]:
        """As many picks from some of the rows. A slower search would cost more than it told."""
        request = self.job.request
        columns = self.job.columns.with_rows(rows)
        if not self.found.request.importance[columns.width :].any():
            return self.picks
        options = cast(Options, {**request.options, "search": "greedy"})
        request = replace(request, q=len(self.found.path.chosen), target=None, options=options)
        try:
            return replace(self.job, request=request).picks_on(columns, Runner(self.threads)).picks
        except TooLittleDataError:
            return self.picks

    def subset(self) -> Subset | Answered:
        source = self.job.source(Runner(self.threads))
        return source.subset(self.picks, self.found.request, self.threads)

    def thin_picks_note(self) -> list[str]:
        """A correlation is of the rows that a pair shares, however few those are."""
        columns = self.job.columns
        options = self.job.request.options
        if not self.job.method.is_pairwise or options["missing"] not in ("auto", "pairwise"):
            return []
        gappy = np.array([j for j in self.picks if columns.has_gaps[j]], int)
        lacking = gappy[np.isnan(columns.values_of(gappy)) @ columns.weights.shares > 0.5]
        note = (
            f"Most rows lack {listed([columns.names[j] for j in lacking])}, which this method "
            "credits as if all had answered. The default method does not."
        )
        return [note] if lacking.size else []

    def outcome_shares(self) -> np.ndarray:
        importance = outcome_importance(self.job.columns, self.model.scale)
        return outcome_shares(
            self.job.columns, self.picks, self.model, importance, Runner(self.threads)
        )

    @property
    def _shuffles(self) -> int:
        values = rows_when_spelled_out(self.job.columns) * self.job.columns.count
        most = _MOST_SHUFFLES if self.job.request.options["search"] == "greedy" else 1
        return int(np.clip(_SHUFFLED_VALUES // values, 1, most))

    @lazy
    def noise_share(self) -> float | None:
        job = self.job_in_blocks
        job = replace(job, request=job.request.for_shuffled_columns(self.found.path.chosen))
        columns = spelled_out(job.columns)
        rng = np.random.default_rng(job.request.options["seed"])
        shuffles = (shuffled(columns, rng) for _ in range(self._shuffles))
        shares = []
        for each in shuffles:
            # With very few rows, covariates can leave nothing of a shuffle.
            with contextlib.suppress(TooLittleDataError):
                shares.append(job.picks_on(each, Runner(self.threads)).explained[-1])
        return float(np.mean(shares)) if shares else None

    @property
    def shuffling(self) -> str:
        columns = self.job_in_blocks.columns
        if columns.block_rows is not None:
            return f"shuffled in blocks of about {columns.block_rows:,} neighbouring rows"
        return "shuffled" if columns.groups is None else "shuffled by whole groups"

    @property
    def known_noise_share(self) -> float | None:
        """Only if it has been asked for, since printing and saving run no search."""
        return vars(self).get("noise_share")
