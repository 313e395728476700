"""The Developmental Network: hidden columns, motor areas and the four learning modes."""
