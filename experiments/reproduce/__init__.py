"""The paper's tables and figures, each with its command, and the generator of the docs' tables."""
