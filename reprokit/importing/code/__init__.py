"""What can be told of a piece of code, and mended in it, without running it."""
