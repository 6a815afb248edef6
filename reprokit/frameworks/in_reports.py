"""How bug reports write about a framework: what the importer has to know of it."""

from collections.abc import Collection, Mapping
from typing import Literal

Allowed = Literal["data", "weights", "images", "cpu"]
"""The stand-ins that a case can allow."""


class InReports:
    """Patterns are regular expressions. Those on names and prose are in lower case."""

    aliases = ""
    """Matches the other names that reports give it, with `-` for every separator."""
    words: Mapping[str, str] = {}
    """Words that may stand right before a version, as in `tf2.4`, each with the package whose version it then is."""
    family: tuple[str, ...] = ()
    """The well-known packages that go with it. An import alone may install them."""
    repositories: Mapping[str, str] = {}
    """The package that each of its repositories makes, where the repository has another name."""
    boilerplate: tuple[str, ...] = ()
    """Patterns for the text of its issue forms that reporters leave in."""
    downloads: tuple[str, ...] = ()
    """Patterns for calls that fetch data or weights, and that the probe has no stand-in for."""
    stand_ins: Mapping[Allowed, str] = {}
    """A pattern for code that may need each stand-in."""
    uses_gpu: tuple[str, ...] = ()
    """Patterns for code that asks for a GPU."""
    majors: tuple[int, ...] | None = None
    """Its major versions. A number that starts with another is something else's version."""
    main_branch_tag: str | None = None
    """The tag that `git describe` names for any commit of its main branch."""

    def usual_imports(self, code: str) -> dict[str, str]:
        """The lines that reporters leave out of their scripts, by the name that each defines."""
        return {}

    def namespaces(self, imports: Collection[str]) -> list[str]:
        """The modules to look in first for a name that a script with these imports leaves undefined."""
        return []

    def variables(self, code: str, clauses: list[str]) -> dict[str, str]:
        """The environment variables that the report's words call for. The title is the first clause."""
        return {}

    def on_the_cpu(self, code: str) -> tuple[str, str] | None:
        """Where the code loads a package that only a GPU can use: the code without it, and that repair."""
        return None

    def may_install(self, module: str) -> bool:
        """Whether a JavaScript module is an official part of it."""
        return False

    def version_part(self, text: str) -> str:
        """The part of a form's field that has its version."""
        return text

    def versions_in_form(self, text: str) -> dict[str, str]:
        """What its issue form says of versions in a way of its own: the words for each package."""
        return {}

    def machine_in_form(self, text: str) -> dict[str, str]:
        """The same for the reporter's `OS` and `GPU`."""
        return {}

    def is_unpublished(self, name: str, words: str) -> bool:
        """Whether a stated version, of any package, is one that this framework prints and no index has."""
        return False

    def may_lose_a_dot(self, name: str) -> bool:
        """Whether `2.40`, as a version of this package, is a slip for 2.4.0."""
        return False

    def add_needs(self, packages: list[str], versions: Mapping[str, str], code: str, files: str) -> list[str]:
        """Add to a script's packages those that it needs and does not import. Returns each guess as a sentence.

        `code` is the script after its variables, and `files` is the script with its own modules.
        """
        return []
