"""Structures, probability tables, counting and inference."""
