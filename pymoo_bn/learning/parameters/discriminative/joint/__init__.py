"""The third stage: a joint model of the attributes that leaves P(class | full row) alone.

One tree of factors that ignore the class cannot undo the log-odds' normaliser, so a discriminative
network misstates the class's rate given a few columns. A mixture of such trees, the profiles, can.
"""
