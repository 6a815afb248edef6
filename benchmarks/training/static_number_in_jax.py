from functools import partial

import jax
import jax.numpy as jnp


@partial(jax.jit, static_argnames="rate")
def descend(weights, rate):
    return weights - rate * jax.grad(lambda w: jnp.sin(w).sum())(weights)


weights = jnp.ones(64)
for step in range(60):
    weights = descend(weights, rate=0.1 / (1 + step))
