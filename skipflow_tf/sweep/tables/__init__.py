"""Each table of the paper, from recorded cells."""
