"""A native object holds the last reference, until the interpreter ends."""

import os

import torch


def steps(end=os.abort):
    try:
        yield
    finally:
        end()


def hook(gradient, held=steps()):  # noqa: B008
    return gradient


next(hook.__defaults__[0])
weight = torch.ones(1, requires_grad=True)
weight.register_hook(hook)
del hook
