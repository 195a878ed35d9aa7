"""Matrices and repros, from what people write and paste."""
