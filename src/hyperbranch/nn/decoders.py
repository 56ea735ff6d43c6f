"""From embeddings to links and classes."""

from torch import Tensor, nn
from torch.nn import functional

from hyperbranch.nn.linear import Linear


def fermi_dirac_loss(squared: Tensor, links: int, radius: float, temperature: float) -> Tensor:
    """Cross-entropy of p = 1/(exp((d² − r)/t) + 1). The first `links` pairs are the edges."""
    apart = (squared - radius) / temperature
    losses = functional.softplus(apart[:links]).sum() + functional.softplus(-apart[links:]).sum()
    return losses / max(links, 1)


class ClassDecoder(nn.Module):
    """An MLP from (nodes, dim) tangent vectors to (nodes, classes) logits."""

    def __init__(self, dim: int, classes: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.hidden = nn.Sequential(
            *(part for _ in range(layers - 1) for part in (nn.Linear(dim, dim), nn.ReLU()))
        )
        self.last = Linear(dim, classes, dropout)
        self.bias = nn.Parameter(self.last.weight.new_zeros(classes))

    def forward(self, z: Tensor) -> Tensor:
        return self.last(self.hidden(z)) + self.bias
