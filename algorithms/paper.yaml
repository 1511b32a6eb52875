# The paper's Table 2. The authors' R package takes the mutant's gene when a draw exceeds CR, so
# its 0.7 is the textbook's 0.3; both readings run.
algorithms:
  - {use: de, name: DE CR 0.7, pop_size: 200, F: 0.5, CR: 0.7, budget: {generations_per_column: 25}}
  - {use: de, name: DE CR 0.3, pop_size: 200, F: 0.5, CR: 0.3, budget: {generations_per_column: 25}}
  - {use: jade, name: JADE, pop_size: 200, c: 0.05, p: 0.05, archive: false,
     budget: {generations_per_column: 10}}
  - {use: jade, name: JADE archive, pop_size: 200, c: 0.05, p: 0.05, archive: true,
     budget: {generations_per_column: 10}}
  - {use: lshade, name: L-SHADE, pop_size: 200, p: 0.05, memory_size: 6, archive_rate: 1,
     budget: {generations_per_column: 10}}
