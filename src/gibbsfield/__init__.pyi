# The public names. `__init__.py` reads this list, and loads each name on first use.

from gibbsfield.api.compare import compare as compare
from gibbsfield.api.estimate import estimate as estimate
from gibbsfield.api.sample import sample as sample
from gibbsfield.api.theory import canonical_gradient as canonical_gradient
from gibbsfield.api.theory import theory as theory
from gibbsfield.errors import InputError as InputError
from gibbsfield.errors import LimitError as LimitError
from gibbsfield.errors import SamplingError as SamplingError
from gibbsfield.estimators.base import Estimate as Estimate
from gibbsfield.estimators.base import estimator as estimator
from gibbsfield.estimators.batch import Batch as Batch
from gibbsfield.estimators.plugin.density import estimate_density as estimate_density
from gibbsfield.io.readers import read_fields as read_fields
from gibbsfield.model.families import anisotropic as anisotropic
from gibbsfield.model.families import autologistic as autologistic
from gibbsfield.model.families import independent as independent
from gibbsfield.model.families import ising as ising
from gibbsfield.model.families import markov as markov
from gibbsfield.model.families import pairwise as pairwise
from gibbsfield.model.families import potts as potts
from gibbsfield.model.families import reversible as reversible
from gibbsfield.model.families import second_order as second_order
from gibbsfield.model.families import sieve as sieve
from gibbsfield.model.local import LocalFunction as LocalFunction
from gibbsfield.model.local import as_function as as_function
from gibbsfield.model.model import Model as Model
from gibbsfield.model.states import Interval as Interval
from gibbsfield.model.symmetry import Symmetry as Symmetry
from gibbsfield.model.symmetry import invariant as invariant
from gibbsfield.model.vacuum import equivalent as equivalent
from gibbsfield.model.vacuum import vacuum_form as vacuum_form
from gibbsfield.study.replicate_table import tidy as tidy

__version__: str
