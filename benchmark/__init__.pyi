from .frame_scores import FrameScores as FrameScores
from .harness.trials import DetectorError as DetectorError
from .metrics import evaluate as evaluate
from .metrics import psds as psds
from .metrics import psds_from_operating_points as psds_from_operating_points
from .training import Training as Training
