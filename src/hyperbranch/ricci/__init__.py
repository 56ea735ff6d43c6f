"""Edge curvature, Ricci flow and δ-hyperbolicity. Nothing here imports torch."""
