import jax
import jax.numpy as jnp
from jax import Array
from memo import memo

Meaning, Word = jnp.arange(meanings), jnp.arange(3)
Sense = jnp.arange(1, 2**meanings)  # bit masks


@jax.jit
def prior(meaning: Array) -> Array:
    return jnp.float64(meanings - meaning)


@jax.jit
def cost(word: Array) -> Array:
    return jnp.array([1, 2, 5])[word]


@jax.jit
def true_of(word: Array, meaning: Array, cheap: Array, costly: Array) -> Array:
    return (word == 2) | (jnp.where(word == 0, cheap, costly) >> meaning & 1 == 1)


@memo
def literal[word: Word, meaning: Meaning, cheap: Sense, costly: Sense]():
    hearer: knows(word, cheap, costly)
    hearer: chooses(meaning in Meaning, wpp=prior(meaning) * true_of(word, meaning, cheap, costly))
    return Pr[hearer.meaning == meaning]


@jax.jit
def under_lexicon(table: Array, word: Array, meaning: Array, cheap: Array, costly: Array) -> Array:
    return table[word, meaning, cheap - 1, costly - 1]


@memo
def first_listener[word: Word, meaning: Meaning](table: ..., theta):
    hearer: thinks[
        talker : given(meaning in Meaning, wpp=prior(meaning)),
        talker : given(cheap in Sense, costly in Sense, wpp=1),
        talker : chooses(
            word in Word, wpp=exp(theta * (under_lexicon(table, word, meaning, cheap, costly) - cost(word)))
        ),
    ]
    hearer: observes[talker.word] is word
    hearer: knows(meaning)
    return hearer[Pr[talker.meaning == meaning]]


@jax.jit
def at(table: Array, word: Array, meaning: Array) -> Array:
    return table[word, meaning]


@memo
def later_listener[word: Word, meaning: Meaning](below: ..., theta):
    hearer: thinks[
        talker : given(meaning in Meaning, wpp=prior(meaning)),
        talker : chooses(word in Word, wpp=exp(theta * (log(at(below, word, meaning)) - cost(word)))),
    ]
    hearer: observes[talker.word] is word
    hearer: knows(meaning)
    return hearer[Pr[talker.meaning == meaning]]


fixed = jnp.log(literal())


@jax.jit
def query(table: Array, theta: float) -> Array:
    levels = [first_listener(table, theta)]
    for _ in range(5):
        levels.append(later_listener(levels[-1], theta))
    return jnp.stack(levels)
