import shlex
import subprocess

import pytest
from shared.gpu_lab import BUSYBOX, DEBIAN, DOCKER_ROOT

ODD = """a "quoted" \\ $word's=#"""


@pytest.mark.parametrize("image", [DEBIAN, "gpulab-test/debian-plain"])
def test_a_strict_client_logs_in_across_a_gpu_change_until_its_key_is_revoked(lab, apply, person, image):
    ana, bo, own = person("ana"), person("bo"), person("own")
    played = apply([ana.key.replace("\n", "\r\n")], {"name": "me", "image": image, "gpus": 1})
    assert "set up sshd in me" in played.stdout and "ssh -p 40000 root@" in played.stdout
    assert ana.says("me", "hostname; nvidia-smi -L | wc -l").split() == ["me", "1"]
    ana.says("me", "mkdir -p .ssh; cat >> .ssh/authorized_keys", stdin=own.key)

    lab.container("me", gpus=2)
    assert ana.says("me", "nvidia-smi -L | wc -l") == "2"
    started = lab.started_at("me-1")
    assert "Permission denied (publickey)" in bo.run("ssh", "me", "true").stderr
    lab.container("me", ssh_keys=[bo.key])
    assert bo.says("me", "id -u") == "0"
    assert "Permission denied (publickey)" in ana.run("ssh", "me", "true").stderr
    lab.container("me", ssh_keys=[])
    assert "Permission denied (publickey)" in bo.run("ssh", "me", "true").stderr
    assert own.says("me", "echo still") == "still"
    assert lab.started_at("me-1") == started

    lab.rig.run("docker restart me-1")
    lab.rig.wait_for(lambda: own.run("ssh", "me", "true").returncode == 0, "sshd after a restart without Ansible")


def test_a_login_has_the_environment_and_carries_files_and_ports(lab, apply, person, tmp_path):
    changes = "--change 'ENV PATH=/opt/conda/bin:/usr/sbin:/usr/bin' --change 'USER nobody'"
    lab.rig.run(f"docker commit {changes} $(docker create --name base {DEBIAN}) conda; docker rm base")
    ana = person("ana")
    command = ["sh", "-c", "id -un > /tmp/who; exec sleep 9999"]
    apply(
        [ana.key], {"name": "me", "image": "conda", "command": command, "env": {"ODD": ODD}, "secret_env": {"S": "x"}}
    )
    show = 'printf "%s\\n" "$PATH" "$ODD" "$S"; cat /tmp/who'
    expected = ["/opt/conda/bin:/usr/sbin:/usr/bin", ODD, "x", "nobody"]
    assert ana.says("me", show).split("\n") == expected
    assert ana.says("-T", "me", stdin=show).split("\n")[-4:] == expected

    (tmp_path / "paper").write_text("paper")
    assert ana.run("scp", tmp_path / "paper", "me:/root/by-scp").returncode == 0
    subprocess.run(["rsync", "-e", shlex.join(["ssh", *ana.options]), "me:/root/by-scp", tmp_path / "back"], check=True)
    assert (tmp_path / "back").read_text() == "paper"
    assert ana.run("ssh", "-W", "127.0.0.1:22", "me").stdout.startswith("SSH-2.0")


def test_links_that_a_user_plants_lead_us_nowhere(lab, person):
    ana, bo = person("ana"), person("bo")
    lab.rig.run(
        "rm -rf /srv/host; mkdir /srv/host; cd /srv/host; echo private > authorized_keys; echo private > ssh_host_x;"
        "touch libcuda.so.1 nvidia-smi; touch -a -d 2001-01-01 *"
    )
    outside = "find /srv/host -type f -printf '%p %s %A@ %C@\\n' | sort"
    before = lab.rig.out(outside)
    lab.container("me", image=DEBIAN, gpus=1, ssh_keys=[ana.key], keep_versions=1)
    planted = "/root/.ssh /etc/ssh /usr/lib32 /usr/lib/i386-linux-gnu /etc/profile.d /home/link"
    lab.sh("me-0", f"for path in {planted}; do rm -rf $path; ln -s /srv/host $path; done")
    lab.container("me", ssh_keys=[bo.key])
    lab.container("me", gpus=0)
    lab.call("gpu_snapshot", container="me", name="links")
    lab.call("gpu_snapshot", container="me", name="links", state="restored")
    lab.call("gpu_image", container="me", name="links")
    assert lab.rig.out(outside) == before
    assert lab.sh("me-1", "readlink /root/.ssh; cat /root/.ssh/authorized_keys 2>/dev/null; true") == "/srv/host"
    assert lab.rig.out(f"find {DOCKER_ROOT}/gpulab -name ssh_host_x") == ""


def test_an_image_that_cannot_get_sshd_says_why_and_spares_the_others(lab, apply, person, tmp_path):
    ana = person("ana")
    played = apply([ana.key], {"name": "tiny", "image": BUSYBOX}, {"name": "me", "image": DEBIAN}, check=False)
    assert played.returncode and "tiny runs, but has no SSH login: the image has no sshd" in " ".join(
        played.stdout.split()
    )
    assert ana.says("me", "hostname") == "me"
    apply([ana.key], {"name": "tiny", "state": "absent"}, {"name": "me", "state": "absent"})
    assert not (tmp_path / "ssh/ana").exists() and lab.rig.out("ls /var/lib/gpulab/logins") == ""


def test_a_container_from_a_saved_image_has_the_software_and_none_of_the_secrets(lab, apply, person):
    ana, bo = person("ana"), person("bo")
    first = lab.container("first", image=DEBIAN, gpus=1, ssh_keys=[bo.key], secret_env={"TOKEN": "hunter2-7c1f"})
    lab.sh("first-0", "echo 'echo tool' > /usr/local/bin/tool; chmod +x /usr/local/bin/tool; ssh-keygen -A")
    image = {"container": "first", "name": "lab/tool:1"}
    lab.rig.run("docker rmi lab/tool:1", check=False)
    assert lab.call("gpu_image", **image)["changed"]
    lab.container("first", gpus=2)
    assert not lab.call("gpu_image", **image)["changed"]
    lab.sh("first-1", "touch /more")
    assert "force: true" in lab.refused("gpu_image", **image)
    assert lab.call("gpu_image", force=True, **image)["changed"]

    apply([ana.key], {"name": "second", "image": "lab/tool:1"})
    assert ana.says("second", "tool; ls /more; echo ${TOKEN-unset}").split() == ["tool", "/more", "unset"]
    assert "Permission denied" in bo.run("ssh", "second", "true").stderr
    assert lab.info("second")["ssh"]["host_key"] not in (None, first["ssh"]["host_key"])
    assert lab.sh("second-0", "ls /etc/ssh/ssh_host_rsa* 2>/dev/null; true") == ""
    needles = " ".join(f"-e {shlex.quote(text)}" for text in ("hunter2-7c1f", bo.key.split()[1], "gpulab.record"))
    assert lab.rig.out(f"docker save lab/tool:1 | grep -acF {needles}", check=False) == "0"


def test_a_restored_record_does_not_bring_back_a_revoked_key(lab, person):
    ana, bo = person("ana"), person("bo")
    lab.container("me", image=DEBIAN, ssh_keys=[ana.key, bo.key])
    key = "/gpulab/v1/hosts/lab1/state/containers/me"
    older = lab.etcdctl(f"get --print-value-only {key}")
    lab.container("me", ssh_keys=[ana.key])
    lab.etcdctl(f"put {key} {shlex.quote(older)}")
    lab.container("me")
    assert lab.sh("me-0", "cat /.gpulab/authorized_keys") == ana.key.strip()
