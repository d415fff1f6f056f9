"""Using a trained classifier: labelling new inputs, and exporting it for TensorFlow Serving."""
