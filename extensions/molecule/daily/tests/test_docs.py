"""The YAML examples of the docs and of the modules, run as they stand. A test image stands in for the CUDA image."""

import re

import pytest
import yaml
from shared.gpu_lab import DEBIAN
from shared.rig import CHECKOUT


def examples(page):
    return list(map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)))


@pytest.fixture
def play(lab, person, tmp_path):
    """Runs lists of tasks, and mappings of inventory variables through the lab role, in one playbook."""
    lab.rig.run(f"docker tag {DEBIAN} nvidia/cuda:12.4.1-devel-ubuntu22.04")
    (tmp_path / "keys").mkdir()
    for name in ("newcomer", "vision"):
        (tmp_path / f"keys/{name}.pub").write_text(person(name).key)

    def run(*blocks):
        plays = [
            {"tasks": block}
            if isinstance(block, list)
            else {"roles": [{"role": "gpulab.core.lab", "vars": {"lab_containers": [], **block}}]}
            for block in blocks
        ]
        path = tmp_path / "docs.yml"
        path.write_text(yaml.safe_dump([{"hosts": "lab1", "gather_facts": False, **play} for play in plays]))
        return lab.rig.playbook(path, {"lab_ssh_dir": str(tmp_path / "ssh")})

    return run


def test_the_guides(lab, play):
    onboard, change, stop, delete, restart = examples("docs/guides.md")
    play(onboard, change, restart)
    info = lab.info("newcomer")
    assert (len(info["gpus"]), info["ssh"]["port"], info["history"][-1]["changes"]) == (4, 40000, ["restarted"])
    play(stop, delete)
    assert lab.in_docker() == {} and lab.call("gpu_volume_info")["volumes"] == []


def test_the_readme_and_the_pages_on_going_back_and_adoption(lab, play):
    lab.rig.run(f"docker rmi lab/mankind:v1; docker run -d --init --name thesis-3 {DEBIAN} sleep 9999")
    play(*examples("README.md"), *examples("docs/going-back.md"), *examples("docs/adoption.md"))
    actions = [event["action"] for event in lab.info("mankind")["history"]]
    assert actions == ["created", "snapshot taken", "snapshot restored", "changed", "changed", "image saved"]
    assert lab.in_docker()["thesis-4"] == "running"
