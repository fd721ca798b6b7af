"""Choosing 8 of 16 cards, on the wiring that takes longest."""

import random
import time
from itertools import combinations
from statistics import median

from gpulab._model.host import Card
from gpulab._plan.scheduler import choose

CARDS = range(16)
CHANCE = random.Random(1)
MIXED = {pair: CHANCE.choice(["NV1", "NV2", "PIX", "SYS"]) for pair in combinations(CARDS, 2)}
WIRINGS = (
    lambda a, b: "NV6",  # Through a switch. No subset can be ruled out early.
    lambda a, b: "NV4" if a // 2 == b // 2 else "PXB" if a // 4 == b // 4 else "NODE" if a // 8 == b // 8 else "SYS",
    lambda a, b: MIXED[min(a, b), max(a, b)],
)


def seconds_for(wiring):
    links = [{f"GPU-{b}": wiring(a, b) for b in CARDS if b != a} for a in CARDS]
    cards = [Card(f"GPU-{index}", index, "model", numa_node=index // 8, links=links[index]) for index in CARDS]
    began = time.perf_counter()
    if len(choose(8, cards)) != 8:
        raise SystemExit("No 8 cards were chosen.")
    return time.perf_counter() - began


def measure():
    return {"8 of 16": max(median(seconds_for(wiring) for _run in range(7)) for wiring in WIRINGS)}
