"""The case model, loading and scaffolding."""
