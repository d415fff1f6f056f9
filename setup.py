"""Entry point for tools that look for one. The project is described in pyproject.toml."""

from setuptools import setup

setup()
