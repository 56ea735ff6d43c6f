"""Blending methods, choosing among them, and calibrating their scores."""
