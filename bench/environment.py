"""Prints the steps a second of Sinkward's environment, or with `rps` of PettingZoo's own."""

import importlib
import sys
import time

STEPS = 50_000

module = "pettingzoo.classic.rps_v2" if sys.argv[1:] == ["rps"] else "sinkward"
env = importlib.import_module(module).parallel_env()
env.reset(seed=1)
start = time.perf_counter()
for step in range(STEPS):
    if not env.agents:
        env.reset()
    env.step(dict.fromkeys(env.agents, step % 3))
print(f"{STEPS / (time.perf_counter() - start):.0f} steps/s")
