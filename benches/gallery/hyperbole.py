import jax
import jax.numpy as jnp
from jax import Array
from memo import memo

Price, Annoyed, Goal = jnp.arange(prices), jnp.arange(2), jnp.arange(2)
Point = jnp.arange(prices + 2)


@jax.jit
def world(price: Array, annoyed: Array) -> Array:
    chance = 0.3 + 0.69 * price / prices
    return jnp.float64(jnp.where(annoyed, chance, 1 - chance) / (price + 1) ** 2)


@jax.jit
def point(goal: Array, price: Array, annoyed: Array) -> Array:
    return jnp.where(goal == 0, price, prices + annoyed)


@memo
def literal[said: Price, goal: Goal, meant: Point]():
    hearer: knows(said)
    hearer: chooses(price in Price, annoyed in Annoyed, wpp=world(price, annoyed) * (price == said))
    return Pr[point(goal, hearer.price, hearer.annoyed) == meant]


@jax.jit
def informs(table: Array, said: Array, goal: Array, price: Array, annoyed: Array) -> Array:
    return table[said, goal, point(goal, price, annoyed)]


@memo
def listener[said: Price, price: Price, annoyed: Annoyed](table: ..., theta):
    hearer: thinks[
        talker : given(price in Price, annoyed in Annoyed, wpp=world(price, annoyed)),
        talker : given(goal in Goal, wpp=1),
        talker : chooses(said in Price, wpp=exp(theta * informs(table, said, goal, price, annoyed))),
    ]
    hearer: observes[talker.said] is said
    hearer: knows(price, annoyed)
    return hearer[Pr[talker.price == price, talker.annoyed == annoyed]]


fixed = jnp.log(literal())
query = jax.jit(listener)
