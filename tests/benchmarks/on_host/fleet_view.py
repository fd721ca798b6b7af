"""How the time of the fleet view grows with the fleet: 10 and 100 hosts, with 50 records each, in real etcd."""

import statistics
import sys
import time

from gpulab._engine.overview import overview
from gpulab._model.fleet import CardReading, Reading
from gpulab._model.records import ContainerRecord, Device, HostRecord, Ledger, Version
from gpulab._model.spec import STARTED, ContainerSpec
from gpulab._system.config import load_config
from gpulab._system.etcd import Etcd
from gpulab._system.fleet_store import FLEET, FleetStore
from gpulab._system.store import ROOT, Store

SIZES, RECORDS, RUNS = (10, 100), 50, 7


def measure():
    config = load_config({})
    etcd = Etcd(config)

    def add_host(name: str) -> None:
        devices = tuple(Device(f"GPU-{name}-{index}", index, "NVIDIA A100-SXM4-80GB") for index in range(8))
        records = {}
        for number in range(RECORDS):
            cards = tuple(device.uuid for device in devices[number : number + 1])
            spec = ContainerSpec(image="ubuntu:24.04", owner=f"user{number}", gpus=len(cards), ports=("22/tcp",))
            version = Version(0, spec, f"sha256:{'0' * 64}", cards, {"22/tcp": 40000 + number})
            records[f"c{number}"] = ContainerRecord(f"c{number}", f"{name}-{number}", STARTED, version, "0" * 64)
        store, fleet = Store(etcd, name), FleetStore(etcd, name)
        store.save_host(HostRecord(name, devices))
        store.rewrite(Ledger(containers=records))
        fleet.enlist()
        readings = tuple(CardReading(device.uuid, device.index, device.model, utilization=0) for device in devices)
        fleet.save_reading(Reading(time.time(), 60, cards=readings))

    names, medians = [], {}
    try:
        for size in SIZES:
            while len(names) < size:
                names.append(f"bench{len(names)}")
                add_host(names[-1])
            seconds = []
            for _run in range(RUNS):
                began = time.perf_counter()
                hosts = overview(config)["hosts"]
                seconds.append(time.perf_counter() - began)
                if sum(len(host["containers"]) for host in hosts if host["name"] in names) != size * RECORDS:
                    sys.exit("The view lacks records.")
            medians[f"{size} hosts"] = statistics.median(seconds)
    finally:
        for name in names:
            etcd.commit({}, {f"{ROOT}hosts/{name}/": None, f"{FLEET}hosts/{name}": None})
    return medians
