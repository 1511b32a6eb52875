# The paper's data sets whose TAN has more than 700 cells.
problems:
  - data: [australian, crx, german, lymphography, segment, soybean-large, vehicle, waveform-21]
    structures: tan
