"""What a library's users leave out of a report, because their own shell or notebook supplies it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from string import ascii_lowercase

from reprokit.importing.code.uses import Uses

AS_TYPED, ECHOED = "{}", "print(repr({}))"
"""Forms in which a script can hold an expression."""
_OWN_NAME = "asyncio gc json math os random resource sys tempfile time tracemalloc cv2 numpy psutil".split()  # noqa: SIM905
SHORT_NAMES = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "mpl": "import matplotlib as mpl",
    "sns": "import seaborn as sns",
    "xr": "import xarray as xr",
    **{name: f"import {name}" for name in _OWN_NAME},
}
"""These mean the same in any report."""


@dataclass(frozen=True)
class Habits:
    short_names: Mapping[str, str] = field(default_factory=dict)
    """The line that defines each, in a report on this library."""
    symbols: frozenset[str] = frozenset()
    """Names that stand for themselves."""
    symbol: str = ""
    function: str = ""
    """The line that defines such a name, and one that is called."""
    display: Callable[[str], str] = lambda shown: ECHOED
    """How a script prints a value so that it looks as the library's shell showed these."""

    def definitions(self, unbound: Mapping[str, Uses]) -> list[str]:
        lines = []
        for name, uses in unbound.items():
            if name in self.short_names and uses.attributes:
                lines.append(self.short_names[name])
            elif name.rstrip("0123456789_") in self.symbols:
                lines.append((self.function if uses.calls else self.symbol).format(name))
        return ["import sympy"] * any("= sympy." in line for line in lines) + lines


def _as_sympy_shows(shown: str) -> str:
    is_drawn = not shown.isascii() or any(line.strip()[:2] in ("--", "__") for line in shown.split("\n"))
    pretty = f"sympy.pprint({{}}, use_unicode={not shown.isascii()})"
    return pretty if is_drawn else ECHOED if shown[:1] in "'\"" else "print({})"


_GREEK = "alpha delta epsilon eta kappa lamda mu nu omega phi psi rho sigma tau theta xi"
_HABITS = {
    "astropy": Habits({"u": "import astropy.units as u", "const": "import astropy.constants as const"}),
    "dask": Habits({"da": "import dask.array as da", "dd": "import dask.dataframe as dd"}),
    "networkx": Habits({"nx": "import networkx as nx"}),
    "polars": Habits({"pl": "import polars as pl"}),
    "pyarrow": Habits({"pa": "import pyarrow as pa", "pq": "import pyarrow.parquet as pq"}),
    "seaborn": Habits({"so": "import seaborn.objects as so"}),
    "sympy": Habits(
        {name: f"import sympy as {name}" for name in ("sp", "sy", "sym", "sm", "smp")},
        symbols=frozenset([*ascii_lowercase, *_GREEK.split()]),
        symbol="{0} = sympy.Symbol('{0}')",
        function="{0} = sympy.Function('{0}')",
        display=_as_sympy_shows,
    ),
}


def habits_of(library: str | None) -> Habits:
    return _HABITS.get(library or "", Habits())
