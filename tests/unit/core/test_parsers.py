"""Properties of every parser: whatever it is given, it answers or refuses in words."""

import json
import shlex
from pathlib import Path

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._model import entries
from ansible_collections.gpulab.core.plugins.module_utils._model.entries import parse_container, parse_volume
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import InvalidInput, LabError
from ansible_collections.gpulab.core.plugins.module_utils._model.fleet_roster import parse_fleet
from ansible_collections.gpulab.core.plugins.module_utils._model.mounts import parse_mounts
from ansible_collections.gpulab.core.plugins.module_utils._model.ports import parse_ports
from ansible_collections.gpulab.core.plugins.module_utils._model.roster import parse_roster
from ansible_collections.gpulab.core.plugins.module_utils._model.ssh_keys import parse_ssh_keys
from ansible_collections.gpulab.core.plugins.module_utils._model.times import (
    parse_duration,
    parse_expiry,
    show_duration,
)
from ansible_collections.gpulab.core.plugins.module_utils._model.values import (
    parse_command,
    parse_cpus,
    parse_env,
    parse_image,
)
from ansible_collections.gpulab.core.plugins.module_utils._provision.daemon_config import (
    parse_assignments,
    parse_environment,
    parse_flags,
)
from ansible_collections.gpulab.core.plugins.module_utils._provision.disks import parse_mountinfo
from ansible_collections.gpulab.core.plugins.module_utils._provision.machine import parse_os_release
from ansible_collections.gpulab.core.plugins.module_utils._system.docker_documents import parse_env as parse_docker_env
from ansible_collections.gpulab.core.plugins.module_utils._system.documents import decode
from ansible_collections.gpulab.core.plugins.module_utils._system.etcd import Item
from ansible_collections.gpulab.core.plugins.module_utils._system.store import parse_ledger
from hypothesis import given
from hypothesis import strategies as st

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f test"
STORED = json.loads((Path(__file__).with_name("stored") / "format-1.json").read_text())["etcd"]
STATE = "/gpulab/v1/hosts/lab1/state/"
FRAGMENTS = st.lists(st.sampled_from([*"019:/., G=-'\"\n\0é²", "udp", "ro", "GPU-", "all", "data", KEY])).map("".join)
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | FRAGMENTS | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3) | st.integers(), inner, max_size=3),
    max_leaves=5,
)

ENTRIES = ANYTHING | st.lists(st.dictionaries(st.sampled_from(["name", "host", "owner", "adopt", "size"]), ANYTHING))
WORDS = st.text("abc019", min_size=1, max_size=4)
PATHS = st.lists(WORDS | st.sampled_from(["", "."]), max_size=3).map(lambda parts: "/x/" + "/".join(parts))


def in_words(error):
    return all(problem.endswith((".", "?")) for problem in error.problems)


@pytest.mark.parametrize(
    ("parse", "option"),
    [(parse_container, option) for option in {**entries.CONTAINER_OPTIONS, **entries.CONTAINER_REQUESTS}]
    + [(parse_volume, option) for option in {**entries.VOLUME_OPTIONS, **entries.VOLUME_REQUESTS}],
)
@given(value=ANYTHING)
def test_an_option_is_refused_in_words_or_gives_something_that_can_be_stored(parse, option, value):
    try:
        entry = parse({"name": "me", option: value})
    except InvalidInput as error:
        assert in_words(error)
    else:
        assert json.loads(json.dumps(entry.options, allow_nan=False)).keys() == entry.options.keys()


@pytest.mark.parametrize("parse", [parse_roster, lambda *lists, **more: parse_fleet(*lists, **more).roster])
@given(containers=ENTRIES, volumes=ENTRIES, defaults=ANYTHING, users=ANYTHING)
def test_a_roster_of_any_shape_is_refused_in_words_or_has_distinct_names(parse, containers, volumes, defaults, users):
    try:
        roster = parse(containers, volumes, defaults=defaults, users=users)
    except InvalidInput as error:
        assert in_words(error)
    else:
        assert len({entry.name for entry in roster.containers}) == len(roster.containers)


@pytest.mark.parametrize(
    ("parse", "values"),
    [
        (parse_ports, st.lists(st.integers(1, 65535), unique=True, max_size=8)),
        (parse_mounts, st.tuples(WORDS | PATHS, PATHS, st.sampled_from(["ro", "rw"])).map(":".join)),
        (
            parse_image,
            st.tuples(st.sampled_from(["", "docker.io/", "docker.io/library/", "h:50/"]), WORDS).map("".join),
        ),
        (parse_command, st.lists(WORDS).map(" ".join)),
        (parse_cpus, st.floats(0.01, 1000)),
        (parse_env, st.dictionaries(WORDS, st.integers() | WORDS)),
        (parse_ssh_keys, st.lists(st.sampled_from([KEY, f"{KEY}\r\n", f"# mine\n{KEY} two"]))),
        (parse_expiry, st.datetimes().map(lambda moment: moment.replace(year=2032))),
    ],
)
@given(data=st.data())
def test_what_a_parser_gives_is_parsed_to_itself(parse, values, data):
    """A rollback or an adoption reads recorded values again, and must see no change in them."""
    once = parse(data.draw(values))
    assert parse(once) == once


@given(st.integers(0, 3650 * 86400))
def test_a_duration_is_shown_so_that_it_parses_again(seconds):
    assert parse_duration(show_duration(seconds)) == seconds


@given(
    st.text(min_size=8, alphabet="abcdef0123456789"), st.sampled_from([lambda text: [text], lambda text: {"A": [text]}])
)
def test_a_refusal_never_quotes_a_secret(secret, wrap):
    with pytest.raises(InvalidInput) as caught:
        parse_container({"name": "me", "secret_env": wrap(secret)})
    assert secret not in str(caught.value)


@given(st.binary() | ANYTHING.map(lambda value: json.dumps(value, default=str).encode()))
def test_a_document_that_we_did_not_write_is_refused(data):
    with pytest.raises(LabError, match="Restore or remove it"):
        decode(data, "The key")


@given(st.data())
def test_a_damaged_record_is_read_or_its_key_is_named(data):
    key = data.draw(st.sampled_from([key for key in STORED if key.startswith(STATE)]))
    part = record = json.loads(json.dumps(STORED[key]))
    while isinstance(part[field := data.draw(st.sampled_from(sorted(part)))], dict) and part[field]:
        if data.draw(st.booleans()):
            break
        part = part[field]
    part[field] = data.draw(ANYTHING)
    try:
        parse_ledger({key.removeprefix(STATE): Item(json.dumps(record, default=str).encode(), 1)}, STATE)
    except LabError as error:
        assert key in str(error)


@given(st.dictionaries(WORDS, st.text("ab=: /-é", max_size=8).map(str.strip)))
def test_variables_and_flags_are_read_back_whole(pairs):
    lines = [f"{name}={value}" for name, value in pairs.items()]
    assert parse_docker_env(lines) == pairs
    assert parse_assignments(shlex.join(lines)) == pairs
    assert parse_environment("".join(f'# {name}=no\n{name}="{value}"\n' for name, value in pairs.items())) == pairs
    assert parse_flags([f"--x{line}" for line in lines]) == {f"x{name}": value for name, value in pairs.items()}


@given(st.text(), st.sampled_from(["", '"', "'"]))
def test_a_distribution_is_found_among_any_other_lines(noise, quote):
    found = parse_os_release(f"{noise}\nID={quote}debian{quote}\nVERSION_ID={quote}13{quote}\n")
    assert (found.family, found.supported) == ("debian", True)


@given(st.text("ab -\\\t\n", max_size=8), st.booleans())
def test_a_mount_point_is_read_back_through_the_kernels_escapes(name, quotas):
    escaped = "".join(f"\\{ord(letter):03o}" if letter in " \t\n\\" else letter for letter in name)
    (mount,) = parse_mountinfo(f"1 2 7:0 / /{escaped} rw shared:1 - xfs /dev/loop0 rw{',prjquota' * quotas}\n")
    assert (mount.point, mount.quotas) == (f"/{name}", quotas)
