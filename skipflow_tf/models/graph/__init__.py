"""Models as graphs from raw text, and their SavedModels: the networks, and `ridge` too."""
