"""Essays to token ids: the two tokenizers, the vocabulary and word vectors."""
