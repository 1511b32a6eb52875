# docs/paper.md gives the cost. The runs of paper.yaml and paper-round-1.yaml are among these, so
# either one's folder can be continued with this suite.
name: The paper's experiment, with 31 runs in each fold
problems: ../problems/paper.yaml
algorithms: [../algorithms/paper.yaml, ../algorithms/generative.yaml]
protocol:
  seed: 1
  runs: 31
  cross_validation: {rounds: 15, folds: 2, runs_per_fold: 31}
