"""HIME: Fan and Ma, "Multi-Vector Embedding on Networks with Taxonomies".

Stage 1 (branches.py) learns a point for each label, and up to K branch vectors for each node.
Stage 2 (roots.py) mixes each node's branches into one root vector, which scores links. EUHIME
replaces the distance by an inner product, and RHIME learns the roots without branches.

Where we deviate:

- A step is at most 1 long, and points stop at a norm of 1 − 1e-5.
- The taxonomy's loss uses the paper's is-a score. The authors' code uses the plain distance, which
  is `is_a=0` here.
- Hits are counted anew in each epoch, as in the paper. The code counts them between balancings.
- A root mixes the active branches alone. The code keeps inactive ones, as zero vectors.
- An epoch visits a taxonomy's edge from its child, and a network's edge from a random end. The
  code visits each from both ends.
- EUHIME's negative links are uniform non-edges, where the code keeps one end of each edge. Its
  roots mix the branches, as HIME's do. The code learns them freely, as `roots=free` does.
"""
