"""Tools that use both networks, one package per feature."""
