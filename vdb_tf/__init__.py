"""The Variational Deficiency Bottleneck."""
