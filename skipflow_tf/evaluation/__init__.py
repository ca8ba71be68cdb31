"""Arrays of scores to numbers and pages. Nothing here needs TensorFlow."""
