"""A host as the tests of the modules use it. What it checks, it reads from Docker and etcd themselves."""

import base64
import json
import shlex

BUSYBOX, DEBIAN = "gpulab-test/busybox", "gpulab-test/debian"
DOCKER_ROOT = "/var/lib/docker-xfs/docker"
ETCDCTL = (
    'ETCDCTL_API=3 python3 -c \'import json, os, sys; c = json.load(open("/etc/gpulab/etcd.json")); '
    'os.execvp("etcdctl", ["etcdctl", "--endpoints", c["endpoints"][0], "--cacert", c["ca_cert"], '
    '"--cert", c["client_cert"], "--key", c["client_key"], "--command-timeout=60s", *sys.argv[1:]])\''
)

# Everything that a copy or a handover could get wrong, on top of the Debian image.
MESS = r"""
set -e
cp /usr/bin/true /usr/local/bin/tool && chown 12:34 /usr/local/bin/tool && chmod 4751 /usr/local/bin/tool
setcap cap_net_raw+ep /usr/local/bin/tool
rm /usr/bin/tac /etc/debian_version
rm -r /etc/apt && mkdir /etc/apt && echo mine > /etc/apt/only
mkdir -p /home/me/'odd name' && cd /home/me
echo thesis > .thesis && ln .thesis 'odd name'/hard && ln -s /etc/shadow soft && ln -s nowhere dangling
setfattr -n user.note -v kept .thesis && setfattr -n user.dir -v too .
mkfifo pipe && truncate -s 20M sparse && echo end >> sparse && touch -d 2001-02-03 old && chmod 1700 'odd name'
echo 'not the driver' > /usr/lib/x86_64-linux-gnu/libnvidia-mine.so.1
"""
_TREE = r"""
cd / && set -- etc home opt root srv usr/local usr/bin usr/lib
find "$@" -xdev \( -path etc/hosts -o -path etc/hostname -o -path etc/resolv.conf -o -path etc/mtab \
  -o -path root/data -o -name nvidia-smi -o -name 'libcuda.so*' -o -name 'libnvidia-ml.so*' \) -prune \
  -o -type d -printf '%p %m %U:%G\n' -o -printf '%p %y %m %U:%G %s %n %l %T@\n' | sort
find etc/apt home usr/local -type f -exec md5sum {} + | sort
find home usr/local | sort | xargs -d '\n' getfattr -h -d -m -
"""


class Lab:
    def __init__(self, rig, host="lab1"):
        self.rig, self.host = rig, host

    def out(self, command, check=True):
        return self.rig.out(command, self.host, check=check)

    def call(self, module, check_mode=False, diff=False, **args):
        result = self.rig.module(module, args, self.host, check_mode=check_mode, diff=diff)
        assert not result.get("failed"), result["msg"]
        return result

    def refused(self, module, **args):
        """The message of a call that must fail."""
        result = self.rig.module(module, args, self.host)
        assert result.get("failed"), result
        return result["msg"]

    def container(self, name, **options):
        return self.call("gpu_container", name=name, **options)["container"]

    def info(self, name):
        return self.call("gpu_container_info", name=name)["containers"][0]

    def sh(self, docker_name, script, check=True):
        return self.out(f"docker exec {docker_name} sh -c {shlex.quote(script)}", check=check)

    def tree(self, docker_name):
        return self.sh(docker_name, _TREE)

    def inspect(self, docker_name):
        return json.loads(self.out(f"docker inspect --type container {docker_name}"))[0]

    def started_at(self, docker_name):
        state = self.inspect(docker_name)["State"]
        assert state["Running"]
        return state["StartedAt"]

    def in_docker(self):
        return dict(line.split() for line in self.out("docker ps -a --format '{{.Names}} {{.State}}'").splitlines())

    def visible_cards(self, docker_name):
        listed = self.sh(docker_name, "nvidia-smi -L", check=False)
        return {line.rpartition(" ")[2].rstrip(")") for line in listed.splitlines() if "UUID" in line}

    def etcdctl(self, arguments):
        return self.out(f"{ETCDCTL} {arguments}")

    def stored(self):
        items = json.loads(self.etcdctl("get --prefix /gpulab/ -w json")).get("kvs", [])
        return {base64.b64decode(item["key"]).decode(): json.loads(base64.b64decode(item["value"])) for item in items}

    def revision(self):
        return json.loads(self.etcdctl("get /nothing -w json"))["header"]["revision"]

    def claims(self):
        stored = self.stored()
        return {key.partition("/claims/")[2]: stored[key]["container"] for key in stored if "/state/claims/" in key}

    def clear(self):
        self.out(
            "fake-gpu reset; docker ps -aq | xargs -r docker rm -f; docker volume ls -q | xargs -r docker volume rm;"
            f"rm -rf {DOCKER_ROOT}/gpulab /var/lib/gpulab/logins; {ETCDCTL} del --prefix /gpulab/"
        )


def uuids(container):
    return {card["uuid"] for card in container["gpus"]}


def warnings_of(result):
    return " ".join(item if isinstance(item, str) else item["event"]["msg"] for item in result.get("warnings", []))
