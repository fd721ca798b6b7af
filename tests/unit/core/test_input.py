import json

import pytest
import yaml
from ansible_collections.gpulab.core.plugins.module_utils._model.entries import parse_container
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import InvalidInput
from ansible_collections.gpulab.core.plugins.module_utils._model.roster import parse_roster
from ansible_collections.gpulab.core.plugins.module_utils._model.sizes import parse_size, show_size
from ansible_collections.gpulab.core.plugins.module_utils._model.ssh_keys import parse_ssh_keys
from hypothesis import given
from hypothesis import strategies as st

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f test"


def problems(text):
    with pytest.raises(InvalidInput) as caught:
        parse_roster(yaml.safe_load(text), None, defaults={"image": "ubuntu"})
    return caught.value.problems


@pytest.mark.parametrize("text", ["20GB", "20G", "20 gb", "20GiB", "20480M", " 20.0g "])
def test_sizes_are_binary(text):
    assert parse_size(text) == 20 << 30


@given(st.integers(1, 1023), st.sampled_from("MGT"))
def test_a_size_is_shown_as_it_was_written(number, unit):
    assert show_size(parse_size(f"{number}{unit}")) == f"{number}{unit}"


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("ports: [2122:22]", 'write "2122:22" in quotes'),
        ("ports: [0]", "out of range"),
        ("ports: ['1:22', '2:22']", "listed twice"),
        (f"ports: {list(range(1, 34))}", "more than the 32"),
        ("memory: 20", "no unit"),
        ("memory: '20,5G'", "has a comma"),
        ("memory: -1G", "not a size"),
        ("env: {DEBUG: true}", 'Quote it: DEBUG: "..."'),
        ("env: {CUDA: 12.10}", 'Quote it: CUDA: "..."'),
        ("env: [A=b]", "must be a mapping"),
        (f"env: {{A: {'x' * 70000}}}", "larger than 65536"),
        ("gpu: 2", "container me: gpu is not an option. Did you mean gpus?"),
        ("gpus: 1.5", "not a count"),
        ("gpus: true", "not a count"),
        ("gpus: -1", "not a count"),
        ("gpu_ids: [0]", "not a UUID"),
        ("gpus: 2, gpu_ids: [GPU-a]", "Give one of the two"),
        ("volumes: [{data: /data}]", "no space after a colon"),
        ("volumes: ['./sets:/sets']", "relative host path"),
        ("volumes: ['a:/x', 'b:/x/']", "two things are mounted on /x"),
        ("image: Ubuntu", "lower case"),
        ("state: running", "not one of started"),
        ("state: stopped, restart: true", "does not go with"),
        (f"ssh_keys: ['{KEY[:52]}']", "not a whole public key"),
        ("ssh_keys: ['-----BEGIN OPENSSH PRIVATE KEY-----']", "this is a private key"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_is_refused_with_its_cause(option, words):
    (problem,) = problems(f"[{{name: me, {option}}}]")
    assert words in problem


def test_every_error_of_every_entry_is_listed():
    found = problems("[{name: a, gpus: x, cpus: y}, {name: a}, {gpus: 1}, b, {name: 'c d'}]")
    assert len(found) == 6 and "container a is declared 2 times. Keep one." in found
    assert (
        "each ask for host port 41000/tcp" in problems("[{name: a, ports: '41000:1'}, {name: b, ports: '41000:2'}]")[0]
    )
    assert "must be a list" in problems("{me: {gpus: 1}}")[0]
    assert "more than the 1000" in problems(json.dumps([{}] * 1001))[0]
    assert "at most 48" in problems(f"[{{name: {'x' * 49}}}]")[0]


def test_what_people_type_is_accepted():
    assert parse_roster(None, "").containers == ()
    options = parse_container({"name": "me", "gpus": "2", "env": {"N": 7, "A": "b=c=d"}, "ports": 22}).options
    assert (options["gpus"], options["env"], options["ports"]) == (2, {"A": "b=c=d", "N": "7"}, ("22/tcp",))
    assert parse_ssh_keys([f"{KEY}\r\n", f"# mine\n\n{KEY}\n"]) == (KEY,)


def test_an_entry_overrides_the_defaults_and_gets_its_owners_keys():
    entries = [{"name": "a", "owner": "ana", "gpu_ids": ["GPU-a"]}, {"name": "ana", "gpus": None}, {"name": "c"}]
    a, b, c = parse_roster(
        entries, [], "keep", {"image": "x", "gpus": 2}, {"ana": {"ssh_keys": KEY}, "bo": None}
    ).containers
    assert [entry.options["gpus"] for entry in (a, b, c)] == [1, 2, 2]
    assert [entry.options.get("ssh_keys") for entry in (a, b, c)] == [(KEY,), (KEY,), None]
