name: The paper's adaptive variants as its authors' package runs them
problems:
  - {include: ../problems/paper.yaml, structures: tan}
algorithms: ../algorithms/as-coded.yaml
protocol:
  seed: 1
  runs: 31
  cross_validation: {rounds: 15, folds: 2, runs_per_fold: 1}
