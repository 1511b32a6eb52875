name: Whether a penalty cures the overfitting of L-SHADE
problems:
  - data: [australian, cleve, corral, diabetes, flare, german, glass2, heart, hepatitis,
           lymphography, tic-tac-toe, vote]
algorithms:
  - bayes
  - {use: lshade, name: L-SHADE}
  - {use: lshade, name: L-SHADE penalty 1, penalty: 1}
  - {use: lshade, name: L-SHADE penalty 5, penalty: 5}
  - regularized
protocol:
  runs: 0
  cross_validation: {rounds: 2, folds: 2}
