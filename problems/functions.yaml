# pymoo's own test functions.
problems:
  - function: [sphere, ackley, griewank, rastrigin, rosenbrock, schwefel]
    n_var: 10
