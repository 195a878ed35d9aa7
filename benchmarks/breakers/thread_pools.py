"""Their sizes can be set only before they start."""

import torch

torch.set_num_interop_threads(3)
torch.set_num_threads(3)
print(torch.get_num_interop_threads(), torch.get_num_threads())
