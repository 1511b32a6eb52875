name: The paper's 31 runs in each fold, on the five smallest networks
problems: ../problems/small.yaml
algorithms: ../algorithms/paper.yaml
protocol:
  seed: 1
  runs: 0
  cross_validation: {rounds: 15, folds: 2, runs_per_fold: 31}
