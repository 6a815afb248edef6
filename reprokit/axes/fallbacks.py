"""The one ranked list of environments to fall back on, each further from what was asked for than the last."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from reprokit.axes.projects import at_its_own_date, unpinned, with_python
from reprokit.cases.case import Case
from reprokit.cases.requirements import package_name
from reprokit.environments.target import is_free_threaded, minor, number
from reprokit.trials.plan import Change

Wish = Literal["patch", "python", "date", "pins"]
"""What a case may have to do without. The pins are the versions of its other packages."""


class Fallback(NamedTuple):
    case: Case
    words: str = ""
    """How it differs, as in "this ran on the CPU"."""

    def after(self, *changes: Change) -> "Fallback":
        """A change that makes no difference is not named."""
        case, words = self
        for change in changes:
            if (changed := change.apply(case)) != case:
                case, words = changed, joined(words, change.name)
        return Fallback(case, words)

    def ladder(self, changes: Iterable[Change]) -> Iterator["Fallback"]:
        """One more of the changes each time."""
        for change in changes:
            if (changed := self.after(change)) != self:
                yield (self := changed)


def fallbacks(
    start: Fallback, may_drop: Collection[Wish], is_kept: Callable[[str], bool], *last: Change
) -> Iterator[Fallback]:
    """`is_kept` tells the packages whose versions must stay. The caller's `last` changes follow those to packages."""
    python = start.case.config.environment.python or ""
    packages = [
        *([Change("with packages of the release's own date", at_its_own_date)] if "date" in may_drop else []),
        *([without_pins(is_kept)] if "pins" in may_drop else []),
        *last,
    ]
    if "patch" in may_drop and number(python).count(".") == 2:
        yield from start.ladder(
            [on_python(minor(python), f"on another patch release of Python {minor(python)}")]
        )
    if "python" in may_drop:
        if is_free_threaded(python):  # the GIL matters more than the other packages
            yield from start._replace(case=with_python(start.case, minor(python))).ladder(packages)
            yield (start := start.after(on_python(number(minor(python)), "with the GIL")))
        packages.insert(0, on_python(None))
    yield from start.ladder(packages)


def joined(words: str, more: str) -> str:
    """Always with a comma, since a change may have one of its own."""
    return f"{words}, and {more}" if words else more


def on_python(python: str | None, words: str = "on another Python") -> Change:
    return Change(words, lambda case: with_python(case, python))


def without_pins(is_kept: Callable[[str], bool] = lambda name: False) -> Change:
    def apply(case: Case) -> Case:
        free = [
            text if is_kept(package_name(text, case.runtime)) else unpinned(text, case.runtime)
            for text in case.config.environment.requirements
        ]
        # A project's constraints are part of it. A report's are the versions that its reporter happened to have.
        constraints = [] if case.config.reporter.imported else case.config.environment.constraints
        return case.with_environment(requirements=free, constraints=constraints)

    return Change("without the other packages' stated versions", apply)
