"""Times one memo model: driver.py NAME THETA [SIZE=NUMBER ...]. It prints what the children of benches/peers do.

A model file finds its sizes among its globals. It defines `fixed`, which depends on no parameter and is computed
once, and the compiled function `query(fixed, theta)`.
"""

import importlib.util
import json
import random
import sys
import time
from pathlib import Path
from types import ModuleType

import jax

MOST_QUERIES = 1000
BUDGET_SECONDS = 1.0
PROBES = 200


def load(name: str, sizes: list[str]) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, Path(__file__).with_name(f"{name}.py"))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update({size: int(number) for size, number in (pair.split("=") for pair in sizes)})
    spec.loader.exec_module(module)
    return module


def main(name: str, theta: str, *sizes: str) -> None:
    jax.config.update("jax_enable_x64", True)
    model = load(name, list(sizes))
    times: list[float] = []
    for k in range(MOST_QUERIES + 1):
        start = time.perf_counter()
        answer = model.query(model.fixed, float(theta) * (1 + k / 10000)).block_until_ready()
        times.append(time.perf_counter() - start)
        if k < 2:
            table, draws = jax.device_get(answer), random.Random(0)
            probes = [[draws.randrange(length) for length in table.shape] for _ in range(PROBES)]
            print(json.dumps({"probes": probes, "values": [float(table[tuple(at)]) for at in probes]}), flush=True)
            began, cpu = time.perf_counter(), time.process_time()
        elif time.perf_counter() - began > BUDGET_SECONDS:
            break
    print(json.dumps({"times": times[2:], "cpu": time.process_time() - cpu}))


if __name__ == "__main__":
    main(*sys.argv[1:])
