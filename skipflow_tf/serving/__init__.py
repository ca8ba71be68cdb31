"""Raw text -> scores: the exported graph, loading it, and the advisories."""
