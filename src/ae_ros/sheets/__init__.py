"""Lesson sheets: CSV files with one column per channel and one row per lesson."""
