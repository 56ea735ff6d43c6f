"""`python -m hyperbranch`."""

from hyperbranch.cli import main

if __name__ == "__main__":
    main()
