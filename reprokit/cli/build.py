"""`reprokit build`"""

from typing import Any

import reprokit
from reprokit.cli.options import JsonOption, OptionalCase, takes
from reprokit.cli.output import print_json
from reprokit.options import BuildOptions


@takes(BuildOptions)
def build(case: OptionalCase = None, as_json: JsonOption = False, **options: Any) -> None:
    """Build an environment ahead of a run. With --gpu, check that its CUDA libraries load."""
    built = reprokit.build(case, **options)
    if as_json:
        print_json(built)
    else:
        print(f"{built['environment']}  {built['description']}")
