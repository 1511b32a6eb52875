"""The learner ``regularized``, in three stages. See docs/learners.md and docs/subgroups.md.

1. ``additive/`` fits the log-odds as a sum of effects, by penalised CLL.
2. ``subgroups/`` divides each class into subgroups, where that predicts better.
3. ``joint/`` fits the distribution of the attributes, and leaves P(class | full row) alone.
"""
