"""Training CLL of the paper's variants over 9 seeds, and pymoo's DE against ours.

python -m benchmarks.replication.variants
"""

import numpy as np
from scipy.stats import mannwhitneyu

from pymoo_bn import ClassicDE, builtin_de, fit_network, load_dataset
from pymoo_bn.support.terminal import text_table

DATA_SETS = ("chess", "vote", "flare", "tic-tac-toe")
VARIANTS = {
    "DE, CR 0.7": {"parameters": "de"},
    "DE, CR 0.3": {"parameters": "de", "CR": 0.3},
    "JADE, no archive": {"parameters": "jade", "archive": False},
    "JADE, archive": {"parameters": "jade"},
    "L-SHADE": {"parameters": "lshade"},
}


def results(name, n_seeds=9, **settings):
    data = load_dataset(name)
    return [fit_network(data, seed=s + 1, **settings).training.cll for s in range(n_seeds)]


def spread(values):
    return f"{np.median(values):.1f} ({min(values):.1f}, {max(values):.1f})"


def main():
    rows = [
        (variant, *(spread(results(name, **settings)) for name in DATA_SETS))
        for variant, settings in VARIANTS.items()
    ]
    print(text_table([("median (range)", *DATA_SETS), *rows]))
    for name, budget in (("corral", 4_000), ("tic-tac-toe", 20_000)):
        theirs, ours = (
            results(name, 15, parameters=algorithm, budget=budget)
            for algorithm in (builtin_de(), ClassicDE(200))
        )
        p = mannwhitneyu(theirs, ours).pvalue
        print(f"{name}: builtin_de {spread(theirs)}, ClassicDE {spread(ours)}, p = {p:.2f}")


if __name__ == "__main__":
    main()
