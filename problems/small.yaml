# The five data sets with the fewest rows.
problems:
  - data: [corral, glass2, heart, hepatitis, lymphography]
    structures: [tan, pso]
