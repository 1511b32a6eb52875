name: The first round of the paper's cross-validation, with 31 runs in each fold
problems: ../problems/paper.yaml
algorithms: [../algorithms/paper.yaml, ../algorithms/generative.yaml]
protocol:
  seed: 1
  runs: 0
  cross_validation: {rounds: 1, folds: 2, runs_per_fold: 31}
