"""The corruptions themselves, vectorised over the batch. `recipes` gives each its benchmark's parameters.

A generator takes images x of shape (N, H, W, C) in [0, 1], which it leaves untouched, and returns images of
the same shape. The caller clips those to [0, 1] and truncates them to grey levels. Truncation makes the last
bit of the arithmetic visible, so reordering a formula can change pixels.
"""
