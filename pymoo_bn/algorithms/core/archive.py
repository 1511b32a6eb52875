"""JADE's archive of parents that their trials replaced (Zhang and Sanderson 2009, Section IV-A)."""

import numpy as np

from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit


class ParentArchive:
    """Copies of replaced parents. When overfull, the archive keeps a uniform random subset."""

    def __init__(self, n_var: int) -> None:
        self._store = np.empty((0, n_var))
        self._size = 0

    @classmethod
    def of(cls, X: Floats) -> "ParentArchive":
        """Make an archive that holds, and owns, these rows."""
        archive = cls(X.shape[1])
        archive._store = X
        archive._size = len(X)
        return archive

    @property
    def X(self) -> Floats:
        return self._store[: self._size]

    def __len__(self) -> int:
        return self._size

    def update(self, X: Floats, rows: Ints, capacity: int, rng: np.random.Generator) -> None:
        """Add ``X[rows]``, and then drop random entries until at most ``capacity`` are left."""
        if capacity > len(self._store):
            larger = np.zeros((capacity, X.shape[1]))
            larger[: self._size] = self.X
            self._store = larger
        n_surplus = max(self._size + len(rows) - capacity, 0)
        self._size = _merge(self._store, self._size, X, rows, rng.random(n_surplus))


@jit
def _merge(store: Floats, size: int, X: Floats, rows: Ints, uniforms: Floats) -> int:
    """Append ``X[rows]`` to ``store[:size]``, drop random entries, and return the new size.

    Only the entries that must move are copied.
    """
    # The entries below size are in the store, and those from size on are the new rows.
    entries = kept_entries(size + len(rows), uniforms)
    for place in range(len(entries)):
        entry = entries[place]
        is_new = entry >= size
        if is_new or entry != place:
            source = X[rows[entry - size]] if is_new else store[entry]
            for j in range(len(source)):
                store[place, j] = source[j]
    return len(entries)


@jit
def kept_entries(n: int, uniforms: Floats) -> Ints:
    """Drop a random one of ``n`` entries for each of the ``uniforms``, and list those that stay.

    The last entry takes the place of each dropped one, so that most stay where they are.
    """
    entries = np.empty(n, np.int64)
    for place in range(n):
        entries[place] = place
    for uniform in uniforms:
        entries[int(uniform * n)] = entries[n - 1]
        n -= 1
    return entries[:n]
