"""Recording and replay of bags."""
