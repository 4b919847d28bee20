"""The network: a pretrained BERT encoder, a BiLSTM over words, and a scorer for each layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from functorial.english.pieces import CASES

POSITIONS = 192
"""Pieces further into a sentence than this share the last position."""

DROPOUT = 0.15
ARC, SPAN, LABEL = 192, 128, 256
"""The widths of the vectors that score arcs, score spans, and label either."""


class Block(nn.Module):
    """One of BERT's layers, with queries, keys and values from a single product."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        part = layer.get_submodule
        maps = [part(f"attention.self.{name}").state_dict() for name in ("query", "key", "value")]
        width = len(maps[0]["bias"])
        self.attend = nn.Linear(width, 3 * width)
        self.attend.load_state_dict({key: torch.cat([m[key] for m in maps]) for key in maps[0]})
        self.heads = vars(part("attention.self"))["num_attention_heads"]
        self.head_width = width // self.heads
        self.mix, self.mixed = part("attention.output.dense"), part("attention.output.LayerNorm")
        self.expand, self.reduce = part("intermediate.dense"), part("output.dense")
        self.reduced = part("output.LayerNorm")
        self.dropout = nn.Dropout(0.1)

    def forward(self, x: Tensor, padding: Tensor | None) -> Tensor:
        parts = self.attend(x).reshape(x.shape[0], -1, 3 * self.heads, self.head_width)
        query, key, value = parts.transpose(1, 2).split(self.heads, dim=1)
        scores = query @ key.transpose(2, 3) * self.head_width**-0.5
        weights = (scores if padding is None else scores + padding).softmax(-1)
        attended = (weights @ value).transpose(1, 2).flatten(2)
        x = self.mixed(x + self.dropout(self.mix(attended)))
        return self.reduced(x + self.dropout(self.reduce(functional.gelu(self.expand(x)))))


class Encoder(nn.Module):
    """From the vectors of word pieces to a state for each word and for both boundary marks."""

    def __init__(self, bert: nn.Module, layers: int) -> None:
        super().__init__()
        given = bert.get_submodule("embeddings").state_dict()
        positions = given["position_embeddings.weight"][:POSITIONS]
        width = positions.shape[1]
        self.positions = nn.Parameter(positions + given["token_type_embeddings.weight"][0])
        # Secondary treebanks have their own copy of each case, which absorbs their conventions.
        self.cases = nn.Parameter(torch.zeros(2 * len(CASES), width))
        self.norm = bert.get_submodule("embeddings.LayerNorm")
        self.blocks = nn.ModuleList(
            Block(bert.get_submodule(f"encoder.layer.{i}")) for i in range(layers)
        )
        self.lstm = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(
        self, vectors: Tensor, cases: Tensor, firsts: Tensor, lasts: Tensor, padding: Tensor | None
    ) -> Tensor:
        """`vectors` is (batch, pieces, width); `firsts` and `lasts` index its flattened pieces."""
        positions = torch.arange(vectors.shape[1]).clamp(max=POSITIONS - 1)
        features = functional.embedding(cases, self.cases)
        x = self.dropout(self.norm(vectors + self.positions[positions] + features))
        for block in self.blocks:
            x = block(x, padding)
        x = x.flatten(0, 1)
        words = self.dropout(functional.embedding(firsts, x) + functional.embedding(lasts, x)) / 2
        return self.lstm(words)[0] + words / 2


class PairScorer(nn.Module):
    """A biaffine score for every ordered pair of words."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.project = nn.Linear(width, 2 * hidden)
        self.form = nn.Linear(hidden, hidden)
        nn.init.zeros_(self.form.weight)

    def forward(self, states: Tensor) -> Tensor:
        rows, columns = functional.gelu(self.project(states)).split(self.hidden, dim=-1)
        return self.form(rows) @ columns.transpose(1, 2)


class PairLabeller(nn.Module):
    """Scores of each label for chosen pairs of words."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(2 * width, LABEL)
        self.output = nn.Linear(LABEL, labels)

    def forward(self, states: Tensor, pairs: Tensor) -> Tensor:
        """`pairs` is (count, 2), and indexes the flattened words of the batch."""
        ends = functional.embedding(pairs, states.flatten(0, 1)).flatten(1)
        return self.output(functional.gelu(self.hidden(ends)))


class Network(nn.Module):
    """Everything that training changes. The vectors of the word pieces are not part of it."""

    def __init__(self, bert: nn.Module, layers: int, labels: dict[str, list[str]]) -> None:
        super().__init__()
        self.encoder = Encoder(bert, layers)
        width = self.encoder.positions.shape[1]
        self.tags = nn.Linear(width, len(labels["tags"]))
        self.arcs = PairScorer(width, ARC)  # [dependent, head]
        self.spans = PairScorer(width, SPAN)  # [first word, last word]
        self.relations = PairLabeller(width, len(labels["relations"]))
        self.phrases = PairLabeller(width, len(labels["phrases"]))
