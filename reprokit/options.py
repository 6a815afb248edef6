"""Every option, declared once: a keyword of the API with its type, and the flag of the same name with its help.

The command line reads this before it shows its help, so nothing heavy is imported here.
"""

import datetime
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict, get_args, get_origin

from reprokit import progress


class Flag(NamedTuple):
    metavar: str | None
    """None for a switch."""
    help: str
    repeats: bool = False
    """It is given once for each item of a list. Any other flag takes a list with commas."""


def flag_name(keyword: str) -> str:
    return f"--{keyword.rstrip('_').replace('_', '-')}"


def declared(hint: Any) -> tuple[Any, Flag | None]:
    """A keyword's type, and its flag if it has one."""
    return get_args(hint) if get_origin(hint) is Annotated else (hint, None)


Location = str | Path
Size = str | int
"""As "1g", or in bytes."""
Time = str | float | datetime.timedelta
"""As "5m", or in seconds."""
Word = str | int | float | Path
Locations = Location | Sequence[Location] | None
Texts = str | Sequence[str] | None

Engine = Annotated[str | None, Flag("auto|docker|local", "Default: Docker if it answers.")]
BaseImage = Annotated[str | None, Flag("IMAGE", "Default: debian:bookworm-slim.")]
Platform = Annotated[
    str | None, Flag("linux/amd64|linux/arm64", "Default: the engine's own, if the packages exist for it.")
]
ApiUrl = Annotated[str | None, Flag("URL", "GitHub's API. By default, GITHUB_API_URL or github.com's.")]
ReportFile = Annotated[Location | None, Flag("REPORT.md", "Post this report in place of a stored run's.")]
WaitTimeout = Annotated[Time | None, Flag("TIME", "Give the run as it stands after this time.")]
_Variant = Annotated[str | None, Flag("NAME", "Default: the first.")]
_StopEarly = Annotated[bool, Flag(None, "End a trial once its verdict is settled.")]


class EnvironmentOptions(TypedDict, total=False):
    tf: Annotated[
        Locations, Flag("VERSIONS|WHEEL", "TensorFlow: 2.8, 2.3.1, latest, nightly, a list or a range.")
    ]
    torch: Annotated[Locations, Flag("VERSIONS|WHEEL", "PyTorch: 2.1, 2.1.2, latest, a list or a range.")]
    jax: Annotated[
        Locations, Flag("VERSIONS|WHEEL", "JAX, with its jaxlib: 0.4.23, latest, a list or a range.")
    ]
    python: Annotated[
        Location | Sequence[str] | None, Flag("VERSIONS|PATH", "Python, or your own interpreter.")
    ]
    node: Annotated[str | int | Sequence[str | int] | None, Flag("VERSION", "Node, for a JavaScript case.")]
    with_: Annotated[
        Locations, Flag("REQUIREMENT|WHEEL|FOLDER", "Another package. A folder is built.", repeats=True)
    ]
    requirements: Annotated[Locations, Flag("FILE", "A requirements.txt or a lock file.", repeats=True)]
    index: Annotated[Texts, Flag("URL", "A package index to try before the default.", repeats=True)]
    as_of: Annotated[
        str | datetime.date | None, Flag("DATE", "Take packages as of this day; `none` for no date.")
    ]
    matrix: Annotated[
        Mapping[str, str | Sequence[str]] | Texts,
        Flag("NAME=VERSIONS", "Try these releases of a package.", repeats=True),
    ]
    env: Annotated[
        Mapping[str, Word] | Sequence[str] | None,
        Flag("NAME=VALUE", "A variable for the case.", repeats=True),
    ]
    gpu: Annotated[bool, Flag(None, "Install CUDA and run on a GPU.")]
    cuda: Annotated[str | None, Flag("VERSION", "Default: the one TensorFlow was built for.")]
    engine: Engine
    base_image: BaseImage
    platform: Platform
    no_sandbox: Annotated[bool, Flag(None, "Local engine: let the case reach your files and network.")]
    listener: progress.Listener | None


class ProjectOptions(TypedDict, total=False):
    command: Annotated[
        str | None, Flag("TEXT", 'What to run in a project\'s folder, as "python -m pkg.train".')
    ]
    extra: Annotated[Texts, Flag("NAME", "An extra or a dependency group of the project.", repeats=True)]
    no_install: Annotated[bool, Flag(None, "Run the project from its files, and do not build it.")]


class TrialOptions(EnvironmentOptions, total=False):
    data: Annotated[
        Locations, Flag("PATH[:NAME]", "A large file or folder that the case may read.", repeats=True)
    ]
    memory: Annotated[Size | None, Flag("SIZE", "The memory limit. Default: 2g.")]
    disk: Annotated[Size | None, Flag("SIZE", "The cap on the case's files. Default: 10g.")]
    cpus: Annotated[float | None, Flag("N", "Processor time, in cores. Default: all.")]
    timeout: Annotated[Time | None, Flag("TIME", "For each trial. Default: 5m.")]
    fetch_model: Annotated[
        Texts, Flag("NAME", "Download this Hugging Face model for the case.", repeats=True)
    ]


class DetachOptions(TypedDict, total=False):
    detach: Annotated[bool, Flag(None, "Go on in the background; `reprokit wait` gives the result.")]


class BuildOptions(EnvironmentOptions, ProjectOptions, total=False):
    pass


class ExportOptions(TrialOptions, ProjectOptions, total=False):
    pass


class ServerOptions(TypedDict, total=False):
    request: Annotated[
        Texts, Flag('"METHOD /path [BODY]"', "The case is a server: drive this route.", repeats=True)
    ]
    header: Annotated[Texts, Flag('"NAME: VALUE"', "Send this with every request.", repeats=True)]
    load: Annotated[str | None, Flag("COMMAND", "The case is a server: drive it with this client.")]
    port: Annotated[int | None, Flag("N", "The server's port. Default: the one that it listens on.")]


class _ScriptOptions(TrialOptions, ProjectOptions, ServerOptions, DetachOptions, total=False):
    args: Sequence[Word] | None


class RunOptions(_ScriptOptions, total=False):
    variant: Annotated[Texts, Flag("NAME", "Run only this one.", repeats=True)]
    repeat: Annotated[int, Flag("N", "Trials of each variant. Default: 1.")]
    stop_early: _StopEarly
    lengthen: Annotated[bool, Flag(None, "Run it again for longer where that would settle the verdict.")]
    check: Annotated[bool, Flag(None, "Exit 1 unless every expectation is met.")]
    scheduler: Annotated[str | None, Flag("ADDRESS", "Send the trials to this Dask cluster.")]


class ExplainOptions(_ScriptOptions, total=False):
    variant: Annotated[str | None, Flag("NAME", "The one to explain. Default: the first.")]
    budget: Annotated[Time | None, Flag("TIME", "Leave out what does not fit in this time.")]
    stop_early: Annotated[bool, Flag(None, "End the measured trial once its verdict is settled.")]
    check: Annotated[bool, Flag(None, "Measure every variant first; exit 1 unless each does as expected.")]


class BisectOptions(_ScriptOptions, total=False):
    package: Annotated[str | None, Flag("NAME", "A PyPI or npm package. Default: the case's framework.")]
    range: Annotated[str | None, Flag("A..B", "The releases to search. Default: all.")]
    commits: Annotated[
        str | None, Flag("GOOD..BAD", "Search these commits of the case's own repository, or of --source.")
    ]
    source: Annotated[
        Location | None,
        Flag("REPOSITORY", "The library's repository. Without --commits, it narrows a release to a commit."),
    ]
    nightlies: Annotated[str | None, Flag("A..B", "Search the package's nightly builds between two days.")]
    variant: _Variant


class MinimizeOptions(TrialOptions, DetachOptions, total=False):
    budget: Annotated[Time | None, Flag("TIME", "For the whole command. Default: 5m.")]


class VerifyOptions(_ScriptOptions, total=False):
    variant: _Variant
    stop_early: _StopEarly
    check: Annotated[bool, Flag(None, "Exit 1 unless the bug is fixed.")]


class ImportOptions(TypedDict, total=False):
    model: Annotated[
        str | None,
        Flag("NAME", "Send the report to this language model, at OPENAI_BASE_URL, if the rules fail."),
    ]
    model_timeout: Annotated[
        Time | None, Flag("TIME", "For each of its answers, beside the budget. Default: 5m.")
    ]
    api_url: ApiUrl


class _IssueOptions(TrialOptions, ImportOptions, total=False):
    package: Annotated[str | None, Flag("NAME", "The one to bisect. Default: the one the report is about.")]
    budget: Annotated[Time | None, Flag("TIME", "For all the stages of an issue. Default: 20m.")]
    stages: Annotated[Texts, Flag("NAMES", "Some of reproduce,newest,explain,bisect,minimize. Default: all.")]
    max_memory: Annotated[
        Size | None, Flag("SIZE", "The most that a retry may have. Default: half of the machine's.")
    ]


class TriageOptions(_IssueOptions, DetachOptions, total=False):
    source_: Annotated[
        Location | None,
        Flag("REPOSITORY", "The library's repository: to build the reporter's commit, and to try its head."),
    ]


class InboxOptions(_IssueOptions, total=False):
    label: Annotated[Texts, Flag("NAME", "Only issues with this label.", repeats=True)]
    since: Annotated[
        str | datetime.date | None, Flag("DATE", "Only issues that changed on or after this day.")
    ]
    limit: Annotated[int | None, Flag("N", "Only the first N: of a repository, the newest.")]
    scheduler: Annotated[str | None, Flag("ADDRESS", "Spread the issues over this Dask cluster.")]


class WatchOptions(TypedDict, total=False):
    container: Annotated[str | None, Flag("NAME", "Watch this Docker container, in place of a PID.")]
    for_: Annotated[
        Time | None, Flag("TIME", "End after this time. Default: on Ctrl-C; with --explain, 10s.")
    ]
    explain: Annotated[bool, Flag(None, "Find the lines with memray. This runs code in the process.")]
    listener: progress.Listener | None


class CleanOptions(TypedDict, total=False):
    older_than: Annotated[Time | None, Flag("TIME", "Only what is unused this long: 30d.")]
    max_size: Annotated[Size | None, Flag("SIZE", "Keep this much of the last used.")]
    dry_run: Annotated[bool, Flag(None, "Say what would go.")]
    engine: Engine
