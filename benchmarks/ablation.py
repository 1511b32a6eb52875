"""The variant that ablation.yaml needs."""

from pymoo_bn import LSHADE


class FixedSizeLSHADE(LSHADE):
    def _next_size(self) -> int:
        return len(self.members)
