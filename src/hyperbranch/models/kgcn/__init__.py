"""κGCN: Bachmann, Bécigneul and Ganea, "Constant Curvature Graph Convolutional Networks" (2020).

A GCN in the κ-stereographic model, whose curvature κ is learned and may take either sign. A layer
is σ(Â ⊠ (H ⊗ W)), where ⊠ takes weighted gyromidpoints. A class's logit is the signed distance to
its hyperplane.

Where we deviate:

- There is one space, and no product of spaces. Every parameter is trained by Adam.
- Sparse features are weighted by TF-IDF, and dense ones standardised. They enter as tangent vectors
  at the origin. Without features, each node has an input of its own.
- The last layer has no activation, and the hyperplanes' logits are not aggregated again.
- The paper has no links. We decode them by Fermi–Dirac, as κHGCN's comparison does. For them
  a midpoint is not scaled by the sum of its weights, which would carry a hub far from every node.
"""
