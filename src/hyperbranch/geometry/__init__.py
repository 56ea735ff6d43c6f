"""The three spaces."""
