import threading

import torch

weights = [torch.ones(64, requires_grad=True) for _ in range(4)]
threads = [threading.Thread(target=(weight * 2).sum().backward) for weight in weights]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print([weight.grad.sum().item() for weight in weights])
