"""pymoo algorithms for any real-valued problem, on one array-based core."""
