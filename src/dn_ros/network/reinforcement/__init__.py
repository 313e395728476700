"""Credit assignment for reward and punishment in the blended read-out."""
