# The paper's 20 data sets, with both of its kinds of structure.
problems:
  - data: [australian, chess, cleve, corral, crx, diabetes, flare, german, glass2, heart, hepatitis,
           lymphography, mofn-3-7-10, pima, segment, soybean-large, tic-tac-toe, vehicle, vote,
           waveform-21]
    structures: [tan, pso]
