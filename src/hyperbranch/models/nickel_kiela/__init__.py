"""Nickel and Kiela's embeddings, which give each node one point of hyperbolic space.

`poincare` follows "Poincaré Embeddings for Learning Hierarchical Representations" (2017), and
`lorentz` "Learning Continuous Hierarchies in the Lorentz Model of Hyperbolic Geometry" (2018). The
loss of a pair is a softmax of minus the distance, over its true target and sampled negatives.

Where we deviate:

- Each pair is a step of its own, and the learning rate falls linearly to 0.
- A negative with a negligible share of the softmax is not moved.
- A negative that turns out to be related to the node is dropped, not drawn again.
- Trained points stay within 15.6 of the origin.
- A hierarchy that is nearly a tree is not trained at all: see nested_caps.py.
"""
