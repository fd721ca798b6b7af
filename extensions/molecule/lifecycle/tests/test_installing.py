import subprocess

import pytest
from shared.gpu_lab import DEBIAN
from shared.rig import CHECKOUT


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_an_installed_collection_applies_the_example(lab, source, tmp_path):
    environment = {**lab.rig.ansible_environment(), "ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "installed")}

    def run(program, *arguments):
        command = [CHECKOUT / ".venv/bin" / program, *arguments]
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, input="", capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    if source == "tarball":
        run("ansible-galaxy", "collection", "build", CHECKOUT)
    origin = next(tmp_path.glob("*.tar.gz")) if source == "tarball" else f"git+file://{CHECKOUT}"
    run("ansible-galaxy", "collection", "install", origin)
    examples = tmp_path / "installed/ansible_collections/gpulab/core/examples"
    (examples / "inventory.yml").write_text((lab.rig.dir / "inventory.yml").read_text())
    output = run(
        "ansible-playbook", "-i", examples / "inventory.yml", "gpulab.core.apply", "-e", f"example_image={DEBIAN}"
    )
    assert lab.in_docker() == {"mankind-0": "running", "speech-0": "running", "notes-0": "running"}
    assert "40000->22/tcp 40001->8888/tcp" in output
    assert (examples / ".lab-ssh/vision-group/ssh_config").exists()
