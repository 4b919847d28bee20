"""The training loop."""

from collections.abc import Callable
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from tqdm import tqdm

from functorial.english.training.batches import BATCH_WORDS, Batch, Corpus
from functorial.english.training.network import Network

PRETRAINED_RATE, OTHER_RATE = 2e-4, 1.5e-3
BATCHES_A_STEP = 2
"""A batch has one length of sentence, so a step takes several."""

STEPS_A_CHECKPOINT = 200


def fit(
    network: Network,
    loss: Callable[[Batch], Tensor],
    corpus: Corpus,
    epochs: int,
    checkpoint: Path,
    bfloat16: bool,
) -> None:
    """Train the network, going on from the checkpoint if it exists."""
    groups: tuple[list[Tensor], list[Tensor]] = [], []
    for name, parameter in network.named_parameters():
        groups[not name.startswith("encoder") or "lstm" in name].append(parameter)
    optimiser = torch.optim.AdamW(
        [{"params": group} for group in groups], betas=(0.9, 0.98), weight_decay=0.03, fused=True
    )
    done = 0, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]

    def save(epoch: int, step: int) -> None:
        state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
        torch.save(state | {"done": (epoch, step)}, checkpoint.with_suffix(".partial"))
        checkpoint.with_suffix(".partial").replace(checkpoint)

    network.train()
    for epoch in range(done[0], epochs):
        batches = corpus.epoch(Random(epoch))
        steps = -(-len(batches) // BATCHES_A_STEP)
        first = done[1] if epoch == done[0] else 0
        bar = tqdm(range(first, steps), f"epoch {epoch + 1}/{epochs}", mininterval=10)
        mean = 0.0
        for step in bar:
            progress = (epoch + (step + 1) / steps) / epochs
            schedule = min(progress / 0.02, 1.0, (1.005 - progress) / 0.8)
            for group, rate in zip(
                optimiser.param_groups, (PRETRAINED_RATE, OTHER_RATE), strict=True
            ):
                group["lr"] = rate * schedule
            with torch.autocast("cpu", enabled=bfloat16):
                chosen = batches[step * BATCHES_A_STEP : (step + 1) * BATCHES_A_STEP]
                losses = [loss(corpus.collate(examples)) for examples in chosen]
            value = torch.stack(losses).sum() / (BATCH_WORDS * BATCHES_A_STEP)
            value.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
            optimiser.step()
            optimiser.zero_grad()
            mean += (value.item() - mean) / (step - first + 1)
            bar.set_postfix(loss=mean, refresh=False)
            if (step + 1) % STEPS_A_CHECKPOINT == 0:
                save(epoch, step + 1)
        save(epoch + 1, 0)
