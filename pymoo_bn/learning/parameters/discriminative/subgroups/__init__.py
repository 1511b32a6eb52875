"""The second stage: subgroups in each class, which deviate from the additive fit."""
