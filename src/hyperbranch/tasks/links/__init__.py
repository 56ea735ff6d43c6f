"""Predicting the links that a network lacks."""
