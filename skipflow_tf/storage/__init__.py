"""What is kept on disk: a run's folder, files written whole, and older formats."""
