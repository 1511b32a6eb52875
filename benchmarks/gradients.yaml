name: Gradient steps, with and without a population
problems: ../problems/paper.yaml
algorithms:
  - memetic
  - {use: elr, name: L-BFGS, budget: {per_column: 2000}}
  - wanbia
  - dfe
