"""What a report complains of, and how much memory it says there was."""

import re
from dataclasses import dataclass
from typing import Literal

_FLAGS = re.IGNORECASE | re.ASCII
_MEMORY = re.compile(
    r"\bleak(?!y.?relu|ed (?:semaphore|shared_memory|folder|file) objects)|out.of.memory|\boom(?:\b|kill)"
    r"|memory ?error|resource ?exhausted|bad_alloc|\u6cc4[\u6f0f\u9732]"
    r"|\b(?:memory|ram|rss|heap|tensors)\b[^.\n]{0,60}\b(?:grow|increas|ris[ei]|climb|usage|consum"
    r"|releas|freed|fill|creep|go(?:es|ing)? up\b)"
    r"|\b(?:grow|increas|consum|eat|uses|using|exhaust|releas|free|high"
    r"|excess)[^.\n]{0,40}\b(?:memory|ram|rss)\b",
    _FLAGS,
)
_NOT_MEMORY = (
    r"(?:file[ -]?(?:descriptor|handle)|\bfd|socket|connection|semaphore|\bdata|label|target|secret)s?"
)
_DENIED = re.compile(
    rf"{_NOT_MEMORY} (?:are |is )?leak\w*|\bleak(?:s|ed|ing)? (?:open )?{_NOT_MEMORY}\b(?! in memory)|"
    r"(?:\bnot|n['\u2019]t) an? (?:memory )?(?:leak|oom)\b(?: or (?:an? )?crash)?"
    r"|\b(?:there is|there's|it is|it's|this is) (?:no|not an?) (?:seg(?:mentation)? ?fault|crash)\b",
    _FLAGS,
)
_GREW_OR_RAN_OUT = re.compile(
    r"memory leak|out of memory|bad_alloc"
    r"|\b(?:memory|ram|rss)\b[^.\n]{0,60}\b(?:grow|increas|ris[ei]|climb)",
    _FLAGS,
)
# As a shell or Python prints it. In prose the word means any early end.
_ABORTED = (
    r"(?m:^[ >`]{0,8}aborted[ `]{0,8}$)|\baborted {1,40}\(core dumped\)|\b\d{2,8} (?-i:Abort(?:ed)?)\b"
    r"|abort trap|zsh: abort|fatal python error: aborted|terminate called (?:after|without|recursively)"
)
_EXITS_WITH = r"(?:code|status)(?: is| was| of|:)? `?"
_SIGNALS = {
    "SIGSEGV": rf"seg(?:mentation)?[ -]?fault|sigsegv|{_EXITS_WITH}(?:139|-11)\b",
    "SIGFPE": r"floating point exception|sigfpe",
    "SIGBUS": r"\bbus error|sigbus",
    "SIGILL": r"illegal instruction|sigill\b",
    "SIGABRT": rf"{_ABORTED}|sigabrt|check failed|check.fail|double free|{_EXITS_WITH}(?:134|-6)\b",
}
_CRASH = re.compile(r"\bcrash|core dump|\babort|kernel (?:\w+ ){0,3}(?:die[sd]|restart)|dead kernel", _FLAGS)
_FATAL_MESSAGE = re.compile(r"Check failed: [^\n(`]{1,120}|double free or corruption|free\(\): invalid \w+")
_EXCEPTION = re.compile(r"^ ?(?:[\w.]{1,80}\.)?(\w{0,40}(?:Error|Exception): [^\n`]{1,120})", re.MULTILINE)
# Addresses, paths, devices and the serial numbers of traced functions.
_OF_ONE_RUN = re.compile(r"0x[\da-f]{6}|(?<![a-z\d])(?:/[\w.-]+[/:]|[a-z]:\\)|(?<=[a-z]_)\d{2,}\b", _FLAGS)

_SIZE = r"(?<![\d.])(\d{1,4}(?:\.\d{1,9})?) ?([gmt])(i?)b?\b"
_OF_MEMORY = r" (?:of )?(?:system |cpu |host |main |physical )?(?:ram|memory)\b"
_MACHINE_MEMORY = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"\b(?:total ?mem\w{{0,4}}|memtotal|(?:system|installed|total) (?:memory|ram))(?: ?[:=] ?"
        rf"| is ){_SIZE}",
        rf"(?m)^[-* ]{{0,4}}ram[* ]{{0,3}}:[* ]{{0,3}}{_SIZE}",
        rf"\b(?:my|an?) {_SIZE} (?:machine|laptop|server|vm|pc)\b",
        rf"\bout of (?:both )?(?:memory|ram) ?\({_SIZE}\)",
        rf"\b(?:have|has|with|all(?: of)?(?: my| the)?|my|on an?) {_SIZE}{_OF_MEMORY}",
    )
]
_NEEDED_MEMORY = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"\bbuffers? size\b[^\n]{{0,60}}= ?{_SIZE}",
        rf"\b(?:needs?|requires?|should (?:only )?(?:use|take)) (?:about |around |at least |only |~)?{_SIZE}",
    )
]
_ON_A_GPU = re.compile(r"gpu|vram|cuda|[rg]tx|tesla|geforce|nvidia|\b[avh]100\b", _FLAGS)
_GPU_MEMORY = re.compile(
    r"\b(?:gpu|cuda|video) (?:memory|ram)\b(?<!model and memory)|vram|cuda.(?:error.{1,2})?out.of.memory"
    r"|\boom when allocating[^\n]{0,200}\bgpu|\(gpu_\w{1,12}\) ran out of memory",
    _FLAGS,
)


@dataclass(frozen=True)
class Symptom:
    kind: Literal["memory", "crash", "other"]
    signal: str | None = None
    """The signal's name, where the report shows which one ended the process."""
    message: str | None = None
    """The fatal message or the last exception that the report quotes."""
    on_gpu: bool = False
    """The memory in question is the GPU's."""


def find_symptom(title: str, text: str) -> Symptom:
    title, text = _DENIED.sub("", title), _DENIED.sub("", text)
    everything = f"{title}\n{text}"
    fatal = _FATAL_MESSAGE.search(text)
    signals = [name for name, words in _SIGNALS.items() if re.search(words, everything, _FLAGS)]
    # People call any crash a segfault, so the message of an abort counts for more.
    signal = "SIGABRT" if fatal and "segmentation fault (" not in text.lower() else next(iter(signals), None)
    message = fatal[0].strip() if fatal else _last_exception(text)
    # A process that runs out of memory is often said to crash, and may abort.
    if _MEMORY.search(title) or (_GREW_OR_RAN_OUT if signal else _MEMORY).search(text):
        return Symptom("memory", None, message, bool(_GPU_MEMORY.search(everything)))
    return Symptom("crash" if signal or _CRASH.search(everything) else "other", signal, message)


def is_plainly_memory(title: str, prose: str) -> bool:
    """Whether the reporter's own words say so. A log can speak of memory in passing."""
    return bool(_MEMORY.search(_DENIED.sub("", title)) or _GREW_OR_RAN_OUT.search(_DENIED.sub("", prose)))


def _last_exception(text: str) -> str | None:
    """As much of it as another run would print too. Its type alone would match any other error."""
    quoted: str = next(reversed(_EXCEPTION.findall(text)), "")
    lasting = _OF_ONE_RUN.split(quoted)[0].rstrip()
    return lasting if any(map(str.isalnum, lasting.partition(":")[2])) else None


def machine_memory(text: str) -> int | None:
    """The reporter's RAM, which is sold in powers of two whatever the unit says."""
    for pattern in _MACHINE_MEMORY:
        for found in pattern.finditer(text):
            if _is_host_memory(found) and (size := _bytes(found, 1024)):
                return size
    return None


def needed_memory(text: str) -> int | None:
    """The most that the report says its script needs when nothing leaks."""
    found = (
        found for pattern in _NEEDED_MEMORY for found in pattern.finditer(text) if _is_host_memory(found)
    )
    return max((_bytes(size, 1024 if size[3] else 1000) for size in found), default=0) or None


def _is_host_memory(found: re.Match[str]) -> bool:
    before = found.string[max(0, found.start() - 30) : found.start()].rpartition("\n")[2]
    after = found.string[found.end() : found.end() + 12]
    return not _ON_A_GPU.search(before) and not after.lower().replace(" of", "").startswith(
        (" gpu", " vram", " disk")
    )


def _bytes(found: re.Match[str], base: int) -> int:
    return int(float(found[1]) * base ** " kmgt".index(found[2].lower()))
