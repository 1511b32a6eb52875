"""Exact probabilities, by three ways of summing variables out.

- Queries: ``propagation.py`` and its kernel ``buckets.py`` answer any question on any network.
- Batches of predictions: ``joint.py`` and its kernel ``elimination.py`` compute P(class, row)
  alone, and much faster than the buckets would.
- Trees: ``passes.py`` goes up and down a ``Forest``, for many sets of tables side by side.
"""
