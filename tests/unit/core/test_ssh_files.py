from ansible_collections.gpulab.core.plugins.plugin_utils._ssh_files import update_ssh_files


def container(name, host, owner="ana"):
    return {"name": name, "owner": owner, "ssh": {"host": host, "port": 40000, "user": "root", "host_key": "ssh-x K"}}


def aliases(directory):
    return [line[5:] for line in (directory / "ana/ssh_config").read_text().splitlines() if line.startswith("Host ")]


def test_a_host_replaces_only_its_own_logins(tmp_path):
    update_ssh_files(tmp_path, "lab1", [container("a", "one"), container("b", "one")], [], False)
    update_ssh_files(tmp_path, "lab2", [container("a", "two")], [], False)
    assert aliases(tmp_path) == ["a.lab1", "a.lab2", "b b.lab1"]
    assert update_ssh_files(tmp_path, "lab2", [container("a", "two")], [], False) == []
    update_ssh_files(tmp_path, "lab1", [], ["b"], False)
    assert aliases(tmp_path) == ["a a.lab2", "b b.lab1"]
    assert (tmp_path / "ana/known_hosts").read_text() == "[two]:40000 ssh-x K\n[one]:40000 ssh-x K\n"


def test_check_mode_writes_nothing_and_an_owner_stays_inside_the_directory(tmp_path):
    containers = [container("a", "one", owner=".."), container("b", "one", owner="../x")]
    predicted = update_ssh_files(tmp_path / "ssh", "lab1", containers, [], True)
    assert list(tmp_path.iterdir()) == []
    assert update_ssh_files(tmp_path / "ssh", "lab1", containers, [], False) == predicted
    assert [path.name for path in tmp_path.iterdir()] == ["ssh"] and len(predicted) == 4
