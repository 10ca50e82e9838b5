"""What every encoder gives."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
