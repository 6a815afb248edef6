from reprokit.api.cases import *  # noqa: F403
from reprokit.api.experiments import *  # noqa: F403
from reprokit.api.machine import *  # noqa: F403
from reprokit.api.runs import *  # noqa: F403
from reprokit.errors import ReprokitError as ReprokitError
from reprokit.progress import listening as listening
from reprokit.results import CheckError as CheckError
from reprokit.results import Run as Run

__version__: str
