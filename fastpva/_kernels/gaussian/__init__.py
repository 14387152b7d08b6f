"""The normal distribution in one and two variables, and roots in its correlation."""
