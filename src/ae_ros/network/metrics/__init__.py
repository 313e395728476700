"""Distance metrics and their calibration."""
