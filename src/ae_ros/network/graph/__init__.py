"""The learned graph: feature, concept and association neurons."""
