import jax
import jax.numpy as jnp

kept = {}
state = jnp.ones((16, 16))
for name in range(60):
    solve = jax.jit(lambda matrix: jnp.tanh(matrix @ matrix))
    state = solve(state)
    kept[name] = solve
