name: pymoo's algorithms beside ours
problems:
  - data: [corral, diabetes, glass2, heart, hepatitis, mofn-3-7-10]
algorithms:
  - {include: ../algorithms/pymoo.yaml, budget: {per_column: 2000}}
  - JADE
  - LSHADE
protocol:
  runs: 5
