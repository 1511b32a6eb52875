# The paper's variants differ in several ways at once. Each of these lacks one thing of L-SHADE.
name: L-SHADE without its p-best bias, and without its shrinking population
problems:
  - {include: ../problems/paper.yaml, structures: tan}
algorithms:
  - &paper {use: LSHADE, name: L-SHADE, pop_size: 200, p: 0.05, archive_rate: 1}
  - {<<: *paper, name: no p-best bias, p: 1}
  - {<<: *paper, name: no reduction, use: "ablation.py:FixedSizeLSHADE"}
protocol:
  runs: 3
