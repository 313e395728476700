"""The binding and recall rules that a preset selects."""
