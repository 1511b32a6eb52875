# Each class is a mixture of three naive Bayes models, so CLL has many local optima. All get the
# paper's budget, in which a gradient counts as two evaluations.
name: Evolution against restarts, where CLL has many local optima
problems:
  # These are the paper's data sets, less pima, a twin, and the four on which a gradient costs most.
  - data: [australian, cleve, corral, crx, diabetes, flare, german, glass2, heart, hepatitis,
           lymphography, mofn-3-7-10, tic-tac-toe, vehicle, vote]
    structures: nb
algorithms:
  - {use: lshade, name: L-SHADE, subgroups: 3}
  - {use: lshade, name: L-SHADE helped, subgroups: 3, encoding: log, init: generative}
  - {use: memetic, subgroups: 3}
  - &restarts {use: "restarts.py:RestartedLBFGS", name: restarts, subgroups: 3, init: generative}
  - {<<: *restarts, name: one descent, descents: 1}
protocol:
  runs: 5
  gap_closed: false
