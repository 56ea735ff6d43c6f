"""The methods, one a file or folder. `table.py` lists them."""
