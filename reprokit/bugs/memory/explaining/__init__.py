"""Why memory grows and what stops it. Each look is taken only if the ones before leave the question open."""
