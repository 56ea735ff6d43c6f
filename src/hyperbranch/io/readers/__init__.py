"""One reader a format. Each gives rows by name, with an summary of them."""
