"""Statistics, tables and figures from run records or a table of errors. Never imports torch."""
