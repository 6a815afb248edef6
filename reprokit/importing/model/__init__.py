"""A language model as a reader: it gets text and returns a draft, and nothing in the draft is trusted."""
