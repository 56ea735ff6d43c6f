"""Adam over dense and sparse parameters, with moments that a checkpoint can hold."""

from typing import Any

import torch
from torch import nn


class Optimiser:
    """Sparse embeddings get lazy Adam, whose step costs a batch's rows and not the whole table.

    Lazy Adam has no weight decay.
    """

    def __init__(
        self, module: nn.Module, groups: list[dict[str, Any]], rate: float, decay: float
    ) -> None:
        tables = {m.weight for m in module.modules() if getattr(m, "sparse", False) is True}
        self._parts: list[torch.optim.Optimizer] = []
        if dense := _narrowed(groups, set(module.parameters()) - tables):
            self._parts.append(torch.optim.Adam(dense, rate, weight_decay=decay, fused=True))
        if sparse := _narrowed(groups, tables):
            self._parts.append(torch.optim.SparseAdam(sparse, rate))
        self._rates = [group["lr"] for group in self._groups()]

    def step(self) -> None:
        for part in self._parts:
            part.step()
            part.zero_grad()

    def scale_rate(self, factor: float) -> None:
        for group, rate in zip(self._groups(), self._rates, strict=True):
            group["lr"] = rate * factor

    def save(self) -> list[dict[str, Any]]:
        return [
            {
                str(index): {k: v.cpu().numpy() if torch.is_tensor(v) else v for k, v in s.items()}
                for index, s in part.state_dict()["state"].items()
            }
            for part in self._parts
        ]

    def load(self, saved: list[dict[str, Any]]) -> None:
        for part, moments in zip(self._parts, saved, strict=True):
            state = {
                int(index): {k: v if isinstance(v, int) else torch.tensor(v) for k, v in s.items()}
                for index, s in moments.items()
            }
            part.load_state_dict({**part.state_dict(), "state": state})

    def _groups(self) -> list[dict[str, Any]]:
        return [group for part in self._parts for group in part.param_groups]


def _narrowed(groups: list[dict[str, Any]], wanted: set[Any]) -> list[dict[str, Any]]:
    narrowed = [{**g, "params": [p for p in g["params"] if p in wanted]} for g in groups]
    return [group for group in narrowed if group["params"]]
