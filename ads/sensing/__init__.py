"""What can be measured: a transform of the signal, and its candidates."""

from ads.sensing.cells import Cells
from ads.sensing.sensor import Measured, Sensor

__all__ = ["Cells", "Measured", "Sensor"]
