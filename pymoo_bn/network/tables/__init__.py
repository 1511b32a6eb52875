"""A network's probabilities, behind the one interface ``Tables``.

``Dense`` holds every cell. ``Mixture`` holds the few small parts from which the cells of a network
with hidden nodes follow. No code outside this package needs to know which of the two it has.
"""
