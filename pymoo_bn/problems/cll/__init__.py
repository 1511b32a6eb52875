"""The conditional log-likelihood (CLL) problem, its compiled kernel and its gradient."""

from pymoo_bn.support.migrations import moved_classes

# In the release, this package was the module of BNCLLProblem.
__getattr__ = moved_classes(__name__)
