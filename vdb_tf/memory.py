"""Running out of memory, which Python, the system and TensorFlow each report in their own way."""

import errno

ADVICE = "free some, or lower whichever of --image_size, --batch_size, --num_samples and --workers applies"


def exhaustion(error: BaseException) -> str | None:
    """One line for the user, if `error` means that memory ran out. TensorFlow needn't be imported to tell."""
    ran_out = (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or type(error).__name__ == "ResourceExhaustedError"
    )
    return f"out of memory; {ADVICE}" if ran_out else None
