"""The variant that ablation.yaml needs."""

from pymoo_bn import LSHADE


class FixedSizeLSHADE(LSHADE):
    def next_size(self) -> int:
        return len(self.population)
