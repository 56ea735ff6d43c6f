"""The command line: options in, one library call, a table out."""
