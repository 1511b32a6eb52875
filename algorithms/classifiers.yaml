# The default learner, other networks, and general classifiers at their defaults, on one thread.
algorithms:
  - auto
  - regularized
  - {use: bayes, name: naive Bayes, structures: nb}
  - {use: bayes, name: TAN}
  - {use: wanbia, name: WANBIA, structures: nb}
  - {use: sklearn.linear_model.LogisticRegression, name: logistic regression, max_iter: 2000}
  - {use: sklearn.ensemble.RandomForestClassifier, name: random forest}
  - {use: sklearn.ensemble.HistGradientBoostingClassifier, name: gradient boosting}
  - {use: catboost.CatBoostClassifier, name: CatBoost, thread_count: 1, silent: true,
     allow_writing_files: false}
