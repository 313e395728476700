"""The SQLite layer below model files: records, replicas, history and background saving."""
