from . import datasets as datasets
from .data.network import Network as Network
from .errors import DataError as DataError
from .errors import DegeneracyError as DegeneracyError
from .errors import EstimationError as EstimationError
from .errors import FormulaError as FormulaError
from .errors import NetformulaError as NetformulaError
from .backends.ergm.observed import statistics as statistics
