"""The same as `vdb explain`. For its flags, pass --help."""

import sys

from vdb_tf.cli import main

if __name__ == "__main__":
    sys.exit(main.run("explain"))
