name: The paper's largest networks
problems: ../problems/large.yaml
algorithms: ../algorithms/large-scale.yaml
protocol:
  runs: 1
