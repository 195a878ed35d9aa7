"""Launches a kernel on each GPU. `torch.cuda.is_available()` is true even where none can run."""

import sys

torch = __import__("torch")
wanted = int(sys.argv[1])
torch.zeros(1).cuda()  # says why, if there is no GPU at all
if torch.cuda.device_count() != wanted:
    raise RuntimeError("torch sees %d GPUs, not %d" % (torch.cuda.device_count(), wanted))
for index in range(wanted):
    total = torch.ones(8).cuda(index).mul(2).sum().item()
    if total != 16:
        raise RuntimeError("a kernel on GPU %d computed %r, not 16" % (index, total))
