"""From a stored run to Markdown, HTML and plots."""
