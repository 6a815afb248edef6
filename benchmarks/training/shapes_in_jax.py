import jax
import jax.numpy as jnp
import numpy as np


def energy(tokens, table):
    return jnp.square(table[tokens]).sum()


compiled = jax.jit(energy)
table = jnp.ones((100, 16))
for length in range(1, 61):
    sentence = np.zeros(length, "int32")
    float(compiled(sentence, table))
