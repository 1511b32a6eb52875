# pymoo's own algorithms, at their defaults.
algorithms: [GA, PSO, CMAES, ES]
