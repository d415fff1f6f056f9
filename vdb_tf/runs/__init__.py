"""Settings, the run folder and records. Nothing here imports TensorFlow."""
