"""Suites of experiments: their YAML, the runner, the store of results, and the report."""
