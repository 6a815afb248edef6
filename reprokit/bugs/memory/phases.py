"""Where in a trial memory rose and where it did not, in sentences."""

from reprokit.bugs.growth import is_within_one_run, notable_phases
from reprokit.runs.model import Phase, Trial
from reprokit.text import counted, listed
from reprokit.units import MIB, format_duration, format_size

_MOST_NAMED = 3
_LEAST_TOLD_RISE = 4 * MIB
_CALLS = {"fit": "training", "evaluate": "evaluation", "predict": "prediction", "optimizer": "training"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


def where_it_rose(trial: Trial, script: str) -> list[str]:
    """Nothing for a trial that is one loop of the entry script: the table says all of that."""
    if trial.is_server:
        return _other_routes(trial) if trial.routes else []
    phases = notable_phases(trial)
    rising = [each for each in phases if each.verdict == "growing" and not each.is_set_up]
    flat = [each for each in phases if each.verdict == "bounded"]
    if trial.verdict != "growing" or not rising:
        return _set_up(trial, phases)
    if trial.step_kind == "test":
        return []
    if is_within_one_run(trial):
        repeats = next(each for each in trial.phases if each.kind == "test")
        ends = " It does not add up from one run to the next." if repeats.verdict == "bounded" else ""
        return [f"Memory rose within one run of the test, {_places(rising, phases, with_sizes=True)}.{ends}"]
    is_in_the_script = (trial.step_line or script).rpartition(":")[0] in (script, "")
    if len(phases) == 1 and trial.process == "main" and is_in_the_script:
        return []
    unsure = [each for each in phases if each.verdict == "inconclusive" and not each.is_set_up]
    if loop := _loop_beside(rising, flat):
        whose = "in a child process " if trial.process not in ("main", "children") else ""
        return [
            f"Memory rose {whose}by {format_size(trial.rise_bytes)} while {loop.step} ran, "
            "but not in the heap of the process that ran it."
        ]
    only = "only " if flat and not unsure else ""
    told = [f"Memory rose {only}{_places(rising, phases, with_sizes=True)}."]
    if flat:
        told.append(f"It was flat {_places(flat, phases)}.")
    if unsure:
        told.append(f"Its shape was not clear {_places(unsure, phases)}.")
    last_rise = max(each.start_seconds for each in rising)
    if any(each.steps and each.start_seconds > last_rise and each.process == "main" for each in flat):
        told.append("If the script only loads its data where memory rose, that is no leak.")
    return told


def _other_routes(trial: Trial) -> list[str]:
    """The first sentence has the route that grows most."""
    is_told = trial.verdict == "growing"
    others = [
        each
        for each in trial.routes
        if each.requests and not (is_told and each.counter == trial.step_counter)
    ]
    told = [
        f"`{each.route}` also grows, by {format_size(each.growth_bytes_per_request or 0)} a request."
        for each in others
        if each.verdict == "growing"
    ]
    for verdict, start in (
        ("bounded", "Memory is bounded for"),
        ("inconclusive", "Nothing could be told of memory for"),
    ):
        if names := [f"`{each.route}`" for each in others if each.verdict == verdict]:
            told.append(f"{start} {listed(names)}.")
    if trial.verdict == "growing" and not trial.steps:
        told.insert(0, "It grows while the server gets no requests.")
    return told


def _loop_beside(rising: list[Phase], flat: list[Phase]) -> Phase | None:
    """The flat loop that ran during a rise with no steps, as a client's does beside its server."""
    rise = next((each for each in rising if each.decides and not each.steps), None)
    loops = [
        each
        for each in flat
        if rise
        and each.steps
        and 0 < each.start_seconds + each.seconds / 2 - rise.start_seconds < rise.seconds
    ]
    return max(loops, key=lambda each: each.seconds, default=None)


def first_use(trial: Trial) -> list[str]:
    """Why the chart rises by more than the rate says."""
    if not trial.first_use_bytes:
        return []
    size = format_size(trial.first_use_bytes)
    return [
        f"A rise of about {size} was the first use of memory that had been allocated before, which is no leak."
    ]


def _set_up(trial: Trial, phases: list[Phase]) -> list[str]:
    """A verdict of `bounded` must own up to any rise that it left out."""
    if trial.verdict != "bounded" or trial.step_kind == "test":
        return []
    left_out = [each for each in phases if each.is_set_up and each.rise_bytes >= MIB]
    large = max(_LEAST_TOLD_RISE, (trial.peak_bytes or 0) / 10)
    ended = [each for each in phases if each.verdict == "bounded" and each.steps and each.rise_bytes >= large]
    return [
        f"Memory rose {_places(chosen, phases, with_sizes=True)}, {but}."
        for chosen, but in ((left_out, "which was taken for set-up"), (ended, "but did not keep rising"))
        if chosen
    ]


def _places(chosen: list[Phase], phases: list[Phase], with_sizes: bool = False) -> str:
    """Workers that ran the same loop are named together."""
    alike: dict[str, list[Phase]] = {}
    for phase in chosen:
        alike.setdefault(_place(phase, phases), []).append(phase)
    named = []
    for place, group in list(alike.items())[:_MOST_NAMED]:
        children = sorted({each.process for each in group} - {"main"})
        whose = ""
        if children:
            one = "the child processes" if children == ["children"] else "a child process"
            whose = f" in {one}" if len(children) == 1 else f" in each of {len(children)} child processes"
        size = max(each.rise_bytes for each in group)
        named.append(place + whose + (f" (by {format_size(size)})" if with_sizes and size > 0 else ""))
    rest = len(alike) - len(named)
    return listed(named + [f"in {counted(rest, 'other phase')}"] * bool(rest))


def _place(phase: Phase, phases: list[Phase]) -> str:
    if not phase.step:
        loops = [each.start_seconds for each in phases if each.step and each.process == phase.process]
        if loops and phase.start_seconds >= max(loops):
            return f"in the {format_duration(phase.seconds)} after the last loop"
        return "outside any loop"
    runs = [each for each in phases if (each.step, each.process) == (phase.step, phase.process)]
    place = next(number for number, each in enumerate(runs) if each is phase)
    name = _CALLS.get(phase.kind or "", phase.step)
    return f"in the {_ORDINALS[place]} run of {name}" if 1 < len(runs) <= len(_ORDINALS) else f"in {name}"
