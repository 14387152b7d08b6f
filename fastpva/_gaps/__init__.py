"""The one model for gaps, which selection, prediction, correlations and short forms share."""
