"""Numbers and report files, as tools write them."""
