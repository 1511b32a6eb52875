name: Structure learners, with Bayesian parameters
problems:
  - {include: ../problems/paper.yaml, structures: [nb, tan, tan-bic, kdb, pso]}
algorithms: {use: bayes, name: Bayes}
protocol:
  runs: 0
  cross_validation: {rounds: 15, folds: 2}
