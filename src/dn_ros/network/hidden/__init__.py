"""The hidden area Y: matching, top-k competition, growth and merging."""
