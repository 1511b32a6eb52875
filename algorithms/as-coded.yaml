# The paper's Table 2 as the authors' R package dplbnDE runs it: every crossover takes the mutant's
# gene when a draw exceeds CR, and L-SHADE stops after its generations, with a third of its
# evaluations unspent. For plain DE that is "DE CR 0.3" of paper.yaml, which is not repeated here.
algorithms:
  - {use: jade, name: JADE, pop_size: 200, c: 0.05, p: 0.05, archive: false, invert_CR: true,
     budget: {true_generations_per_column: 10}}
  - {use: jade, name: JADE archive, pop_size: 200, c: 0.05, p: 0.05, archive: true, invert_CR: true,
     budget: {true_generations_per_column: 10}}
  - {use: lshade, name: L-SHADE, pop_size: 200, p: 0.05, memory_size: 6, archive_rate: 1,
     invert_CR: true, budget: {true_generations_per_column: 10}}
