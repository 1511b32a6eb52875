# The paper's baselines.
algorithms:
  - {use: mle, name: ML}
  - {use: bayes, name: Bayes}
  - {use: awnb, name: AWNB}
