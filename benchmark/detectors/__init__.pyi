from . import background as background
from . import factorisation as factorisation
from . import features as features
from . import hmm as hmm
from . import mixtures as mixtures
from . import remixing as remixing
from .base import Detector as Detector
from .networks import NetworkDetector as NetworkDetector
