# The five data sets whose TAN has the fewest cells.
problems:
  - data: [corral, glass2, diabetes, pima, mofn-3-7-10]
    structures: [tan, pso]
