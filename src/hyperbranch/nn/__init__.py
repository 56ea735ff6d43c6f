"""The κHGCN layer for your own PyTorch or PyTorch Geometric model."""

from hyperbranch.nn.curvature_conv import AddCurvature, CurvatureConv

__all__ = ["AddCurvature", "CurvatureConv"]
