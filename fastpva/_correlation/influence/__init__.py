"""How far each row moves each estimate, from which all standard errors and covariances follow."""
