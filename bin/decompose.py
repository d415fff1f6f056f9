"""Splits what two sources tell about a target into unique, shared and synergistic information."""

import sys

from vdb_tf.cli import main

if __name__ == "__main__":
    sys.exit(main.run("decompose"))
