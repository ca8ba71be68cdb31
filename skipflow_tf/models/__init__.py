"""Config -> a functional Keras model, by one builder; and the EASE baseline."""
