"""What builds an environment and runs a job in it under limits."""
