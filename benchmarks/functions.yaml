name: Adaptive DE on test functions
problems: ../problems/functions.yaml
algorithms: [ClassicDE, JADE, SHADE, LSHADE, JSO]
protocol:
  runs: 5
