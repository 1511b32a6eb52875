name: The paper's experiment
problems: ../problems/paper.yaml
algorithms: [../algorithms/paper.yaml, ../algorithms/generative.yaml]
protocol:
  seed: 1
  runs: 31
  # The paper has 31 runs in each fold, which takes many times as long.
  cross_validation: {rounds: 15, folds: 2, runs_per_fold: 1}
