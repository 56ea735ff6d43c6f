"""Reading the further sources about a network's nodes: networks, text and protein sequences."""
