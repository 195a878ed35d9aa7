"""Find out which PyTorch builds have a bug, by running it."""
