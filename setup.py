"""Entry point for tools that look for one. The project is described in pyproject.toml."""

import platform
import sys

from setuptools import setup

if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
    sys.exit("vdb_tf needs TensorFlow, which has no build for Intel Macs.")

setup()
