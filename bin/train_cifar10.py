"""The same as `vdb train_cifar10`. For its flags, pass --help."""

import sys

from vdb_tf.cli import main

if __name__ == "__main__":
    sys.exit(main.run("train_cifar10"))
