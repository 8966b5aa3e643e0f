"""Demand shifts and failures, and the tasks that they make of a dataset."""
