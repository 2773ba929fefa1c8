"""Statistics, tables and figures from run records or a table of errors. Never imports torch."""

DEFAULT_ALPHA = 0.05
