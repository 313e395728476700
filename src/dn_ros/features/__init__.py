"""Feature extraction: images to raw patches, or to binocular and monocular cell responses."""
