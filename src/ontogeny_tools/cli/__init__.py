"""The `ontogeny` command."""
