import jax
import jax.numpy as jnp
from jax import Array
from memo import memo

Hearts, Word = jnp.arange(grades), jnp.arange(grades)
Honesty = (jnp.arange(levels) + 0.5) / levels


@memo
def literal[word: Word, hearts: Hearts]():
    hearer: knows(word)
    hearer: chooses(hearts in Hearts, wpp=exp(-((5 * (hearts - word) / {grades}) ** 2)))
    return Pr[hearer.hearts == hearts]


KINDNESS = 5 * (literal() @ Hearts) / grades


@jax.jit
def utility(table: Array, word: Array, hearts: Array, honesty: Array) -> Array:
    return honesty * table[word, hearts] + (1 - honesty) * KINDNESS[word]


@memo
def hearts_meant[word: Word](table: ..., theta):
    hearer: thinks[
        talker : given(hearts in Hearts, wpp=1),
        talker : given(honesty in Honesty, wpp=1),
        talker : chooses(word in Word, wpp=exp(theta * utility(table, word, hearts, honesty))),
    ]
    hearer: observes[talker.word] is word
    return hearer[E[talker.hearts]]


fixed = jnp.log(literal())
query = jax.jit(hearts_meant)
