"""Whatever the user brought becomes one validated column set, or one validated matrix."""
