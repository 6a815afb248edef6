"""Running one variant in one environment and storing what came back."""
