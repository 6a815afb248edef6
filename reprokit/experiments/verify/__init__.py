"""`reprokit verify`: a bug before and after a fix."""

from reprokit.experiments.verify.fixes import Fix, read_fix
from reprokit.experiments.verify.verifier import verify

__all__ = ["Fix", "read_fix", "verify"]
