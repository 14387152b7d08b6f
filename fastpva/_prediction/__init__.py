"""Predicts columns from the picks. Predictions, held-out shares and saved files share a model."""
