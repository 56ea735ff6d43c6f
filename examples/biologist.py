"""Rank new labels from a network, an ontology and annotations, and write the report.

python examples/biologist.py EDGES TAXONOMY ANNOTATIONS, such as the tables that the demo writes.
"""

import sys

import hyperbranch as hb

edges, taxonomy, annotations = sys.argv[1:]
model = hb.LabelPredictor().fit(edges, taxonomy, annotations)
print(model.scores.round(3), end="\n\n")

# Where do the network and the annotations speak most clearly for a label that is not recorded?
candidates = model.predict(top=1).nlargest(10, "probability")
print(candidates[["node", "name", "probability", "support"]], end="\n\n")

# Which other nodes might have the first of those labels?
print(model.predict(labels=candidates["label"][:1], top=5)[["node", "name", "probability"]])

model.save("labels.hb")
model.report("labels.html")
