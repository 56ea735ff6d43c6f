"""Find the bridges and the communities of the karate club, and hand both back to NetworkX."""

import networkx as nx

import hyperbranch as hb

graph = hb.Graph.from_networkx(nx.karate_club_graph())
print(hb.inspect(graph), end="\n\n")

curvature = hb.curvature(graph)
print("The strongest bridges:", curvature.nsmallest(3, "curvature"), sep="\n")

communities = hb.communities(graph)
print(communities.groupby("community")["node"].agg(list))

nx.write_graphml(graph.to_networkx(edges=curvature, nodes=communities), "karate.graphml")
