import threading

import torch

threading.Timer(0.3, lambda: torch.ones(2) + torch.ones(3)).start()
