"""How far a trial may differ from the one that defines a bug, for each experiment that asks."""

import math
from dataclasses import dataclass

Shares = tuple[float, float]
"""The least and the most, as shares of the reference's figure."""
ANY: Shares = (0, math.inf)


@dataclass(frozen=True)
class Tolerance:
    per_step: Shares
    per_second: Shares = ANY
    peak: Shares = ANY
    strict: bool = True
    """All that the reference did counts, its ending too. Otherwise only the bug does, and a signature decides."""
    may_be_cut_off: bool = False
    """Endings are not compared where reprokit ended either trial."""
    enough_steps: int | None = None
    """Asks for short trials: after this many steps the reference had already shown the bug."""


# Growth under a fifth of the bug's is something else. Twenty times as much would hide the bug, there or not.
BISECT = Tolerance(per_step=(1 / 5, 20), per_second=(1 / 5, 20), strict=False)

# A leak that is only smaller is not fixed, unless what is left is too little to be the same memory.
VERIFY = Tolerance(per_step=(1 / 200, math.inf), per_second=(1 / 200, math.inf), strict=False)

# For a curve with no verdict, whose interval must then lie below this.
VERIFY_IF_NOISY = Tolerance(per_step=(1 / 20, math.inf), per_second=(1 / 20, math.inf), strict=False)

# A rate in time rises as work is cut.
MINIMIZE = Tolerance(per_step=(0.75, 1.25), per_second=(0.75, math.inf), peak=(0.75, 1.25))

# Narrower, so that the noise of the last check does not undo the search.
MINIMIZE_SEARCH = Tolerance(per_step=(0.8, 1.2), per_second=(0.8, math.inf), peak=(0.8, 1.2), enough_steps=0)

# Allocators, core counts and speeds differ between machines.
REPLAY = Tolerance(per_step=(1 / 2, 2), may_be_cut_off=True)
