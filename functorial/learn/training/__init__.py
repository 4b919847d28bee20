"""The training loop, with its batches, optimisers and checkpoints."""
