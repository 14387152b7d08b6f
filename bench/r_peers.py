"""Times peers that are written in R."""

import shutil
import subprocess

import numpy as np
import pytest


def run_r(package, data, code, folder):
    """Run `code` with `data` as the data frame x, and return the numbers that it prints."""
    rscript = shutil.which("Rscript")
    if (
        not rscript
        or subprocess.run([rscript, "-e", f"library({package})"], capture_output=True).returncode
    ):
        pytest.skip(f"R with {package} is not installed")
    np.savetxt(folder / "x.csv", data, delimiter=",")
    script = f"""
        options(digits = 15); library({package}); x <- read.csv("x.csv", header = FALSE)
        best <- function(f) min(replicate(3, system.time(f())[["elapsed"]]))
        {code}
    """
    done = subprocess.run(
        [rscript, "-e", script], cwd=folder, capture_output=True, text=True, check=True
    )
    return np.array(done.stdout.split(), float)


def lavaan(data, n_ordinal, folder):
    """Seconds for lavCor, and its matrix. The first `n_ordinal` columns are ordinal."""
    numbers = run_r(
        "lavaan",
        data,
        f"""f <- function() lavCor(x, ordered = names(x)[seq_len({n_ordinal})])
        cat(best(f), f()[names(x), names(x)])""",
        folder,
    )
    return numbers[0], numbers[1:].reshape(data.shape[1], -1)


def sirt(data, folder):
    """Seconds for polychoric2, and its matrix."""
    code = "f <- function() polychoric2(x, cor.smooth = FALSE)$rho; cat(best(f), f())"
    numbers = run_r("sirt", data, code, folder)
    return numbers[0], numbers[1:].reshape(data.shape[1], -1)
