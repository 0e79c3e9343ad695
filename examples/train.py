"""Trains a small text classifier on a CPU. Its DataLoader is slower than its model.

docs/walkthroughs/pytorch.md finds that out, and train.patch cures it.
Usage: python3 train.py [DIRECTORY], where PyTorch's profiler then leaves a trace.
"""
import random
import sys

import torch
from torch import nn

STEPS, BATCH, TEXT_BYTES = 40, 32, 100000
CORPUS = bytearray(random.Random(1).randbytes(STEPS * BATCH * 1000 + TEXT_BYTES))


class Texts(torch.utils.data.Dataset):
    """Random bytes stand in for documents. The model sees how often each byte occurs."""

    def __len__(self):
        return STEPS * BATCH

    def __getitem__(self, index):
        counts = count_bytes(CORPUS[index * 1000:index * 1000 + TEXT_BYTES])
        return counts / counts.mean() - 1, int(counts[0] > counts[1])


def count_bytes(text):
    counts = [0] * 256
    for byte in text:
        counts[byte] += 1
    return torch.tensor(counts).float()


def train(after_step=lambda: None):
    torch.manual_seed(1)
    model = nn.Sequential(nn.Linear(256, 512), nn.ReLU(), nn.Linear(512, 2))
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    for features, labels in torch.utils.data.DataLoader(Texts(), BATCH, num_workers=1):
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(model(features), labels)
        loss.backward()
        optimiser.step()
        after_step()
    print(f"loss after {STEPS} steps: {loss.item():.6f}")


def train_with_trace(directory):
    with torch.profiler.profile(
        schedule=torch.profiler.schedule(wait=5, warmup=2, active=5, repeat=1),
        on_trace_ready=torch.profiler.tensorboard_trace_handler(directory),
        record_shapes=True,
    ) as profiler:
        train(after_step=profiler.step)


if __name__ == "__main__":
    torch.set_num_threads(1)
    if len(sys.argv) > 1:
        train_with_trace(sys.argv[1])
    else:
        train()
