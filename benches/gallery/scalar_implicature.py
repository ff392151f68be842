from math import comb

import jax
import jax.numpy as jnp
from jax import Array
from memo import memo

Count, Looked = jnp.arange(apples + 1), jnp.arange(1, apples + 1)
Word = jnp.arange(4)  # none, some, all, silence
ALPHA = 2


def binomials(ways: Array, theta: float) -> Array:
    """The chance of k in n, as table[n, k]."""
    n, k = Count[:, None], Count[None, :]
    return ways * jnp.exp(k * jnp.log(theta) + (n - k) * jnp.log(1 - theta))


@jax.jit
def binomial(table: Array, n: Array, k: Array) -> Array:
    return jnp.where(k >= 0, table[n, k], 0)


@jax.jit
def true_of(word: Array, red: Array) -> Array:
    return jnp.array([red == 0, red > 0, red == apples, True])[word]


@memo
def literal[word: Word, red: Count](table: ...):
    hearer: knows(word)
    hearer: chooses(red in Count, wpp=binomial(table, {apples}, red) * true_of(word, red))
    return Pr[hearer.red == red]


@jax.jit
def floored_log(p: Array) -> Array:
    """memo takes 0 times infinity for NaN, so a false word gets a huge finite cost."""
    return jnp.maximum(jnp.log(p), -1e30)


@memo
def utility[looked: Looked, found: Count, word: Word](table: ...):
    talker: knows(looked, found)
    talker: chooses(red in Count, wpp=binomial(table, {apples} - looked, red - found))
    return E[floored_log(literal[word, talker.red](table))]


@memo
def found_if[looked: Looked, found: Count, word: Word](table: ...):
    hearer: knows(looked)
    hearer: thinks[
        talker : knows(looked),
        talker : given(found in Count, wpp=binomial(table, looked, found)),
        talker : chooses(word in Word, wpp=exp({ALPHA} * utility[looked, found, word](table))),
    ]
    hearer: observes[talker.word] is word
    hearer: knows(found)
    return hearer[Pr[talker.found == found]]


fixed = jnp.array([[float(comb(n, k)) for k in range(apples + 1)] for n in range(apples + 1)])


@jax.jit
def query(ways: Array, theta: float) -> Array:
    table = binomials(ways, theta)
    # The last step is by hand, which spares a table over every word.
    belief = binomial(table, apples - Looked[:, None, None], Count[None, None, :] - Count[None, :, None])
    return jnp.einsum("lf,lfr->lr", found_if(table)[:, :, 1], belief)
