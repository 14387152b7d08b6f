"""Objectives whose picks are purchases, each of one column or of several."""
