"""Structure learners and parameter learners, by name."""
