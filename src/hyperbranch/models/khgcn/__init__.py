"""κHGCN and its rivals, which are settings of one network."""
