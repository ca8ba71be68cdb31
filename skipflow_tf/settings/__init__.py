"""What decides a result: the models, their settings and recipes, and a user's own models."""
