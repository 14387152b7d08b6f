"""How finely a model is kept. One of thousands of columns must be small enough to send."""

from dataclasses import dataclass

import numpy as np

from .._scoring.scales import Polylines

_MANY_COLUMNS = 2000


@dataclass(frozen=True)
class Detail:
    # Of a link, and of the map behind a column's intervals.
    nodes: int
    bins: int
    # Those whose errors give the intervals.
    rows: int
    # Of each row of numbers, counted from its largest. None keeps them all.
    bits: int | None

    @classmethod
    def for_columns(cls, count: int) -> "Detail":
        return cls(16, 10, 1024, 11) if count > _MANY_COLUMNS else cls(64, 32, 8192, None)

    def _steps(self, spans: np.ndarray) -> np.ndarray:
        """Powers of two, so that a rounded number's last bits are zeros, which pack well."""
        return np.ldexp(1.0, np.maximum(np.frexp(spans)[1] - (self.bits or 0), -1000))[:, None]

    def rounded(self, rows: np.ndarray) -> np.ndarray:
        if self.bits is None:
            return rows
        steps = self._steps(np.abs(rows).max(axis=1))
        return np.rint(rows / steps) * steps

    def _rounded_inward(self, knots: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        steps = self._steps(0.5 * highs - 0.5 * lows)
        with np.errstate(over="ignore", invalid="ignore"):
            least = np.ceil(lows[:, None] / steps)
            most = np.floor(highs[:, None] / steps)
            found = np.clip(np.rint(knots / steps), least, most) * steps
        return np.where((lows < highs)[:, None] & np.isfinite(found), found, knots)

    def rounded_lines(self, lines: Polylines, keeps_x: np.ndarray | bool = False) -> Polylines:
        if self.bits is None:
            return lines
        x = self._rounded_inward(lines.x, *np.nan_to_num(lines.ends).T)
        y = self._rounded_inward(lines.y, *np.nan_to_num(lines.inverse().ends).T)
        return Polylines(np.where(np.reshape(keeps_x, (-1, 1)), lines.x, x), y, lines.counts)
