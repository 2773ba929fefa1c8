"""The report on one dataset, from its predictions."""
