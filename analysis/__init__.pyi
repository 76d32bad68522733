from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .report.assembly import Report as Report
from .report.assembly import analyze as analyze
