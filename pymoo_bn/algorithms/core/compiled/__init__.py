"""Whole generations of DE/rand/1/bin, JADE and L-SHADE in compiled code.

They draw the same numbers and do the same arithmetic as the hooks, so the result is the same to the
bit. They are faster for two reasons. Trials are built, repaired and scored 16 at a time, while they
are in the cache. And no vector is ever copied from the trials to the population or the archive.

``eligibility`` tells whether a run may come here. The algorithm then describes its settings as a
``Rule`` and copies its vectors into a ``Pool``. ``stretches`` runs the ``generations`` on those,
each of which has three steps: ``draws``, ``scoring`` and ``selection``.
"""
