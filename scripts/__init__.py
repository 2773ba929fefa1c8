"""The speed benchmark and its textbook baseline."""
