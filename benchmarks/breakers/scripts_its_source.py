"""TorchScript reads the source of __main__, and pickle looks classes up there."""

import pickle

import torch


class Double(torch.nn.Module):
    def forward(self, x):
        return x * 2


print(torch.jit.script(pickle.loads(pickle.dumps(Double()))).code)
