"""Finding, downloading, reading and preparing datasets. Nothing here imports torch."""
