"""A mechanism with its line, and the holders of a peak, each in a sentence or two. `Backticks` mark code."""

from reprokit import frameworks
from reprokit.bugs.memory.explaining.peaks import LEAST_NAMED, NEAR
from reprokit.frameworks.sighting import MechanismSeen
from reprokit.runs.findings.peak import Peak
from reprokit.runs.model import Trial
from reprokit.text import listed, rounded
from reprokit.units import format_size

_MOST_NAMED = 3


def sentence_of(seen: MechanismSeen, unit: str, is_proved: bool) -> str:
    what = _cause(seen, unit)
    return (
        f"The cause is {what}." if is_proved else f"The likely cause is {what}. No cure has confirmed this."
    )


def _cause(seen: MechanismSeen, unit: str) -> str:
    framework = frameworks.owner(seen.package)
    title = framework.title if framework else "the framework"
    at = f"`{seen.line}`" if seen.line else "the script"
    holder = " at ".join(f"`{each}`" for each in (seen.holder, seen.line) if each) or "something"
    match seen.mechanism:
        case "autograd-graph":
            return (
                f"a kept autograd graph: {holder} keeps tensors that still have their history, "
                f"so the graph grows by {rounded(seen.rate)} nodes a {unit}"
            )
        case "recompilation":
            function = f"`{seen.function}`" if seen.function else "a function"
            again = f"{title} trace and compile {function} again"
            return f"recompilation: {at} makes {again} {_how_often(seen, unit)}{_because(seen)}"
        case "graph-growth":
            what = "builds a new model, which adds" if seen.makes_models else "adds"
            added = f"{rounded(seen.rate)} a {unit}"
            return f"global state that grows: {at} {what} to the {seen.counted} that {title} keeps, {added}"
        case "kernel-cache":
            return (
                f"a kernel cache keyed by shape: {at} makes oneDNN build a `{seen.counted}` kernel for each new shape, "
                f"and the cache stops growing at {seen.bound or 0:,} entries"
            )
        case "copy-on-write":
            what = (
                f"the {seen.bound or 0:,} items of `{seen.holder}`" if seen.holder else "its parent's objects"
            )
            workers = "DataLoader worker" if seen.package else "forked process"
            return f"copy-on-write: as {at} touches {what}, each {workers} gets its own copy of their pages"
        case "caching-allocator":
            return (
                f"{title}'s caching allocator: {at} asks for blocks that the freed ones cannot serve, "
                f"and it keeps those too, {format_size(seen.rate)} more a {unit}"
            )
        case "worker-cache":
            return f"a cache in the DataLoader's workers: each has its own copy of {holder}, and keeps adding to it"
        case "fragmentation":
            return f"small objects that stay alive: {holder} keeps them, and they break up the heap"


def _how_often(seen: MechanismSeen, unit: str) -> str:
    if seen.rate < 0.75:
        return f"about every {rounded(1 / max(seen.rate, 1e-9))} {unit}s"
    return f"every {unit}" if seen.rate < 1.5 else f"about {rounded(seen.rate)} times a {unit}"


def _because(seen: MechanismSeen) -> str:
    if seen.change is None:
        return (
            ", although its arguments keep their shapes, as happens when it is defined anew"
            if seen.function
            else ""
        )
    argument = f"`{seen.change.argument}`" if seen.change.argument else "an argument"
    examples = ", ".join(f"`{each}`" for each in seen.change.examples)
    return {
        "shape": f", because the shape of {argument} changes: {examples}",
        "number": f", because {argument} is a Python number that changes: {examples}",
        "value": f", because {argument} changes: {examples}",
        "object": f", because {argument} is a new {examples} each time",
    }[seen.change.kind]


def peak_sentence(peak: Peak, measured: Trial) -> str:
    named = [each for each in peak.holders if each.bytes >= LEAST_NAMED * peak.bytes][:_MOST_NAMED]
    shares = [
        f"{format_size(each.bytes)} {'was being taken by' if each.is_running else 'came from'} "
        + listed([f"`{line}`" for line in each.lines])
        for each in named
    ]
    if shares and peak.in_child:
        shares[0] = f"in one child process {shares[0]}"
    if peak.outside_bytes:
        shares.append(f"{format_size(peak.outside_bytes)} was shared memory or in other processes")
    whole = f"At the peak of {format_size(peak.bytes)}"
    if peak.bytes < NEAR * (measured.peak_bytes or 0):
        whole = (
            f"In a trial where malloc gave freed memory back at once, the peak was only {format_size(peak.bytes)}."
            " At that peak"
        )
    elif measured.outcome == "oom" and peak.bytes >= NEAR * measured.limit_bytes:
        whole = f"When memory ran out, at the limit of {format_size(measured.limit_bytes)}"
    return f"{whole}, {'; '.join(shares) or 'no one line held a tenth of the memory'}."
