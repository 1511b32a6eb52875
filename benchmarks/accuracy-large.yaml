# docs/datasets.md says how to get these tables. CatBoost is no dependency: pip install catboost
name: Accuracy on large tables
problems:
  - data: [../data/adult.csv.gz, ../data/letter.csv.gz, ../data/connect-4.csv.gz]
algorithms: ../algorithms/classifiers.yaml
protocol:
  runs: 0
  cross_validation: {folds: 2}
