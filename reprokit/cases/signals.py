"""Linux's signals. A case runs on Linux whatever the host is, and macOS numbers them otherwise."""

_IN_ORDER = (
    "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT "
    "CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"
)
SIGNALS = {f"SIG{name}": number for number, name in enumerate(_IN_ORDER.split(), start=1)}


def signal_name(number: int) -> str:
    return next((name for name, known in SIGNALS.items() if known == number), f"signal {number}")
