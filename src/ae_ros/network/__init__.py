"""The Artificial Evolution network: feature, concept and association areas."""
