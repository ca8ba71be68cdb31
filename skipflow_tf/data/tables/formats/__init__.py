"""One reader for each format of document. Each gives the text that a person sees on the page."""
