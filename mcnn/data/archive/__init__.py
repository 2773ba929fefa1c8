"""The public archives: their catalogue, local copies, downloads and resamples."""
