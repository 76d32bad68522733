from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .report import Report as Report
from .report import analyze as analyze
