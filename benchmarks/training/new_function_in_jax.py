import jax
import jax.numpy as jnp

solvers = {}
state = jnp.ones((16, 16))
for name in range(60):
    solvers[name] = jax.jit(lambda matrix: jnp.tanh(matrix @ matrix))
    state = solvers[name](state)
