import atexit

import torch

atexit.register(print, "cleaned up")
torch.ones(2) + torch.ones(3)
