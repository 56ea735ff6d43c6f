"""Put κHGCN's layer in a PyTorch Geometric model, beside a flat one."""

import torch
from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GCNConv

from hyperbranch.nn import AddCurvature, CurvatureConv


class Network(torch.nn.Module):
    def __init__(self, features, classes):
        super().__init__()
        self.curved = CurvatureConv(features, 16)
        self.flat = GCNConv(16, classes)

    def forward(self, data):
        x = self.curved(data.x, data.edge_index, data.edge_curvature)
        return self.flat(x.relu(), data.edge_index)


torch.manual_seed(0)
data = KarateClub(transform=AddCurvature())[0]
network = Network(data.num_features, 4)
adam = torch.optim.Adam(network.parameters(), lr=0.01)
for _ in range(100):
    adam.zero_grad()
    logits = network(data)[data.train_mask]
    torch.nn.functional.cross_entropy(logits, data.y[data.train_mask]).backward()
    adam.step()

right = (network(data).argmax(1) == data.y)[~data.train_mask]
print(f"accuracy {right.float().mean():.2f}, learned c {network.curved.c:.2f}")
