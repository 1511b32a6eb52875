"""Names for the arrays in signatures. They are for readers: NumPy's stubs lose the element type."""

from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]
