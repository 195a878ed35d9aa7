"""A process starts with a seed from the same range that seed() draws from."""

import torch

first = torch.initial_seed()
widest = max(torch.default_generator.seed() for _ in range(8))
print(first.bit_length() > widest.bit_length() - 14)
