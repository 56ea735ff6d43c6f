"""Pictures and the HTML page, from plain tables."""
