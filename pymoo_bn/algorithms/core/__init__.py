"""What the algorithms share.

Each base class builds on the one before: ``bridge`` meets pymoo, ``base`` runs any population of
real vectors, ``de`` adds the steps of differential evolution, and ``adaptive`` adds JADE's mutation
and archive. The other modules are their parts. ``compiled`` is a faster way to run three of the
algorithms, and need not be read to understand any of them.
"""
