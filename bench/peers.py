"""Other ways to pick columns. They cannot take gaps, so they get standardised, mean-filled data."""

import numpy as np
from fastcan import FastCan
from scipy import linalg
from scipy.linalg import interpolative
from skmatter.feature_selection import CUR

# For the reference's ridge, in rows. The grid is not the package's.
PENALTIES = np.geomspace(0.01, 10_000, 25)


def penalties(scores):
    """The grid, on the scale of these scores."""
    return PENALTIES * np.nanmean(scores**2)


def standardised(data):
    centred = np.nan_to_num(data - np.nanmean(data, axis=0))
    return centred / np.where(centred.any(axis=0), centred.std(axis=0), 1)


def pivoted_qr(values, q):
    return linalg.qr(values, mode="r", pivoting=True)[1][:q]


def interpolative_decomposition(values, q):
    """A pivoted QR that stops after q columns."""
    return interpolative.interp_decomp(values, q, rand=False)[0][:q]


def cur(values, q):
    return CUR(n_to_select=q).fit(values).selected_idx_


def leading_components(values, q):
    left, spreads, _ = np.linalg.svd(values, full_matrices=False)
    return left[:, :q] * spreads[:q]


def fastcan(values, q, targets=None):
    """Unsupervised: the targets are the leading components."""
    targets = leading_components(values, q) if targets is None else targets
    return FastCan(q, verbose=0).fit(values, targets).indices_


PEERS = {"pivoted QR": pivoted_qr, "CUR": cur, "fastcan": fastcan}
