import torch
import torch.multiprocessing as mp


def add(rank, total):
    total += 1
    print(__name__, rank)


if __name__ == "__main__":
    total = torch.zeros(1).share_memory_()
    mp.spawn(add, (total,))
    print(total)
