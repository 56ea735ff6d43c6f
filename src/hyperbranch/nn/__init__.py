"""The κHGCN layer for your own PyTorch or PyTorch Geometric model."""

from hyperbranch.nn.add_curvature import AddCurvature
from hyperbranch.nn.curvature_conv import CurvatureConv

__all__ = ["AddCurvature", "CurvatureConv"]
