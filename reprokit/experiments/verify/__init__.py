"""`reprokit verify`: a bug before and after a fix."""

from reprokit.experiments.verify.fixes import open_with_fix
from reprokit.experiments.verify.regression import open_regression, recheck
from reprokit.experiments.verify.verifier import verify

__all__ = ["open_regression", "open_with_fix", "recheck", "verify"]
