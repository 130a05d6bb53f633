"""An LSTM language model over pieces."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from steps.lm.neural.pieces import UNSPELLED


class LstmLm(nn.Module):
    def __init__(self, pieces: int, width: int, layers: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.embedding = nn.Embedding(pieces, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.lstm = nn.LSTM(width, width, layers, batch_first=True, dropout=dropout if layers > 1 else 0.0)
        self.dropout = nn.Dropout(dropout)
        self.bias = nn.Parameter(torch.zeros(pieces))

    def forward(self, rows: Sequence[list[int]], states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The cost of each piece of each row after its first, and the states before the last column.

        Costs are [rows, pieces], with zeros for padding and for what is unspelled. States are [rows, 2, layers, width].
        """
        longest = max(map(len, rows))
        padded = torch.tensor([row + [UNSPELLED] * (longest - len(row)) for row in rows], device=self.bias.device)
        embedded = self.dropout(self.embedding(padded[:, :-1])) * self.embedding.embedding_dim**0.5
        start = None if states is None else tuple(states.permute(1, 2, 0, 3).contiguous())
        outputs, end = self.lstm(embedded, start)
        scores = nn.functional.linear(self.dropout(outputs), self.embedding.weight, self.bias).flatten(0, 1)
        costs = nn.functional.cross_entropy(scores, padded[:, 1:].flatten(), ignore_index=UNSPELLED, reduction="none")
        return costs.view(len(rows), -1), torch.stack(end).permute(2, 0, 1, 3)

    def initial_state(self) -> Tensor:
        return self.bias.new_zeros(2, self.lstm.num_layers, self.lstm.hidden_size)

    def save(self, folder: Path) -> None:
        (folder / "network.safetensors").write_bytes(save({name: w.cpu() for name, w in self.state_dict().items()}))

    @classmethod
    def load(cls, folder: Path) -> LstmLm:
        weights = load_file(folder / "network.safetensors")
        pieces, width = weights["embedding.weight"].shape
        network = cls(pieces, width, sum(name.startswith("lstm.weight_ih") for name in weights))
        network.load_state_dict(weights)
        return network.eval()
