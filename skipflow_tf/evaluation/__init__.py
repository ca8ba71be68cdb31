"""The arithmetic of agreement: arrays of scores to numbers. No files, pages or TensorFlow."""
