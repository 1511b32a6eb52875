"""The ``pymoo-bn`` command. Heavy imports stay inside functions, so that help is instant."""
