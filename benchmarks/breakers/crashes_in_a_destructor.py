"""Only the last collection reaches it, through one of torch's own objects."""

import os

import torch


class Bomb:
    def __del__(self, end=os.abort):
        end()


torch.optim.SGD.left_behind = Bomb()
