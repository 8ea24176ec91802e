"""Search and its constraints, which see only a step function."""
