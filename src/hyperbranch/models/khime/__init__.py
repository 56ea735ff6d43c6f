"""khime: HIME's branches, computed from what is known of a node and of its neighbours."""
