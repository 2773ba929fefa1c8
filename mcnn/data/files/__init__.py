"""From bytes to a data frame or an array, one file a format. Nothing here knows a role."""
