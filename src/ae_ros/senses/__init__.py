"""Senses: each extracts features from one type of sample."""
