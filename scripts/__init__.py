"""Tools that build the files which the package bundles."""
