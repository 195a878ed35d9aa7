"""Leaves all that it can for reads_defaults.py to find."""

import warnings

import torch

torch.set_default_dtype(torch.float64)
torch.set_grad_enabled(False)
torch.set_num_threads(1)
torch.manual_seed(0)
warnings.simplefilter("error")
torch.save(torch.ones(1), "left.pt")
