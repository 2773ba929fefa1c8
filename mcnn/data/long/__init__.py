"""Tables with a row for each time point: from a data frame to recordings, and to series."""
