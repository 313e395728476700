"""The motor areas Z: the Hebbian and the blended read-out."""
