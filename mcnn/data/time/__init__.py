"""Times as people write them, and the even grid that recordings are put on."""
