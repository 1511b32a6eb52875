"""pymoo problems over Bayesian networks, and their operators."""
