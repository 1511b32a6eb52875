name: This project's learners on the folds of the paper's experiment
problems:
  - {include: ../problems/paper.yaml, structures: tan}
algorithms: [exact, regularized]
protocol:
  seed: 1
  runs: 0
  cross_validation: {rounds: 15, folds: 2}
