"""Recipes, checkpoints, and `train(settings)`."""
