name: A quick tour
problems:
  - data: [corral, diabetes, glass2, heart, mofn-3-7-10, tic-tac-toe]
    structures: tan
algorithms:
  - {use: builtin_de, name: pymoo's DE, pop_size: 200, budget: {generations_per_column: 5}}
  - include: [../algorithms/paper.yaml, ../algorithms/generative.yaml]
protocol:
  runs: 3
  cross_validation: {rounds: 2, folds: 2}
