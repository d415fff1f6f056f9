"""Plain numbers to mCE, tables and figures. Nothing here imports TensorFlow."""
