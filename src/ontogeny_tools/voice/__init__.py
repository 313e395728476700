"""Spoken reward, punishment and stop."""
