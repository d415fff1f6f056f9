"""How the commands and their workers set up TensorFlow. It reads these variables once, as it starts."""

import os
import platform


def tensorflow_options() -> dict[str, str]:
    """Any that the user has set keep their values."""
    options = {"TF_FORCE_GPU_ALLOW_GROWTH": "true"}  # Workers may share a GPU.
    if platform.machine() == "x86_64":  # TensorFlow leaves oneDNN off on CPUs without AVX-512, which gain much from it.
        options["TF_ENABLE_ONEDNN_OPTS"] = "1"
    return {name: os.environ.get(name, value) for name, value in options.items()}
