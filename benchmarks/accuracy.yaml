# CatBoost is no dependency: pip install catboost
name: Accuracy on new rows
problems:
  - {include: ../problems/paper.yaml, structures: tan}
algorithms: ../algorithms/classifiers.yaml
protocol:
  seed: 1
  runs: 0
  cross_validation: {rounds: 3, folds: 2, hidden: 0.3}
