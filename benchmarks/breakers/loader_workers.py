import torch
from torch.utils.data import DataLoader

print([batch.tolist() for batch in DataLoader(torch.arange(8), batch_size=2, num_workers=2)])
