"""Network files. Each format is one module and one line in ``registry.py``."""
