"""Claim a card for the owner `racer`, round after round, in step with another host. Prints who won each round.

Both hosts count the owner's cards before either of them writes, so every round is a true race.
"""

import json
import sys
import time

sys.path.insert(0, "/opt/gpulab/lib/current")
from gpulab._engine import session
from gpulab._model.errors import Shortage
from gpulab._model.records import ContainerRecord, Version
from gpulab._model.spec import STARTED, ContainerSpec
from gpulab._system.config import load_config
from gpulab._system.store import Store

rounds, token = int(sys.argv[1]), sys.argv[2]
config, wins, met = load_config({}), [], set()

with session.changing(config) as run:
    etcd = run.fleet.etcd

    def meet(point):
        if point not in met:
            met.add(point)
            etcd.commit({}, {f"/test/{token}/{point}/{config.host}": b"here"})
            deadline = time.monotonic() + 300
            while len(etcd.read(f"/test/{token}/{point}/")) < 2:
                if time.monotonic() > deadline:
                    sys.exit(f"the other host never came to {point}")
                time.sleep(0.005)

    def gate(before, after):
        condition = run.fleet.cap_condition(before, after)
        meet(f"{len(wins)}-counted")
        return condition

    store = Store(etcd, config.host, gate)
    store.load()
    version = Version(0, ContainerSpec(owner="racer", gpus=1), "image", (run.host.gpus.cards[-1].uuid,))
    for number in range(rounds):
        try:
            store.save_container(ContainerRecord("contender", f"{config.host}-{number}", STARTED, version))
            wins.append(True)
        except Shortage:
            wins.append(False)
        meet(f"{number}-decided")
        if wins[-1]:
            store.delete_container("contender")
        meet(f"{number}-released")
print(json.dumps(wins))
