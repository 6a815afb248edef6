"""`reprokit minimize`: the smallest script, and the fewest requirements, that show the same bug."""

from reprokit.experiments.minimize.minimizer import minimize, require_minimizable

__all__ = ["minimize", "require_minimizable"]
