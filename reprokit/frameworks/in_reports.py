"""How bug reports write about a framework: what the importer has to know of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Allowed = Literal["data", "weights", "images", "cpu"]
"""The stand-ins that a case can allow."""


@dataclass(frozen=True)
class InReports:
    """Patterns are regular expressions. Those on names and prose are in lower case."""

    aliases: str = ""
    """Matches the other names that reports give it, with `-` for every separator."""
    words: Mapping[str, str] = field(default_factory=dict)
    """Words that may stand right before a version, as in `tf2.4`, each with the package whose version it then is."""
    family: tuple[str, ...] = ()
    """The well-known packages that go with it. An import alone may install them."""
    repositories: Mapping[str, str] = field(default_factory=dict)
    """The package that each of its repositories makes, where the repository has another name."""
    boilerplate: tuple[str, ...] = ()
    """Patterns for the text of its issue forms that reporters leave in."""
    downloads: tuple[str, ...] = ()
    """Patterns for calls that fetch data or weights, and that the probe has no stand-in for."""
    stand_ins: Mapping[Allowed, str] = field(default_factory=dict)
    """A pattern for code that may need each stand-in."""
    uses_gpu: tuple[str, ...] = ()
    """Patterns for code that asks for a GPU."""
    majors: tuple[int, ...] | None = None
    """Its major versions. A number that starts with another is something else's version."""
    main_branch_tag: str | None = None
    """The tag that `git describe` names for any commit of its main branch."""
    usual_imports: Mapping[str, str] = field(default_factory=dict)
    """The lines that reporters leave out, by the name that each defines, or by a use of it such as `tf.node.`."""
    namespaces: tuple[str, ...] = ()
    """Where to look first for an undefined name: in the first of these that the script imports, or else the last."""
    for_the_cpu: Mapping[str, str] = field(default_factory=dict)
    """For each package that only a GPU can use, the one to load in its place."""
    official: str | None = None
    """Matches the JavaScript modules that are parts of it."""
    version_part: str | None = None
    """Its group is the part of a form's field that has the version."""
    unpublished: Mapping[str, str] = field(default_factory=dict)
    """By package, the mark of a version that this framework prints and no index has."""
    may_lose_a_dot: bool = False
    """As a version of it or of a package named after it, `2.40` is a slip for 2.4.0."""

    variables: Callable[[str, list[str]], dict[str, str]] = lambda code, clauses: {}
    """The environment variables that the report's words call for. The title is the first clause."""
    versions_in_form: Callable[[str], dict[str, str]] = lambda text: {}
    """What its issue form says of versions in a way of its own: the words for each package."""
    machine_in_form: Callable[[str], dict[str, str]] = lambda text: {}
    """The same for the reporter's `OS` and `GPU`."""
    add_needs: Callable[[list[str], Mapping[str, str], str, str], list[str]] = lambda *_: []
    """Adds to a script's packages those that it needs and does not import, and returns each guess as a sentence.

    It is also given the stated versions, the script after its variables, and the script with its own modules.
    """
