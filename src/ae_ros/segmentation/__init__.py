"""Segmentation of streams into events: voice activity and change detection."""
