"""A rig whose first host runs commands and modules through the saboteur's agent."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from .rig import Rig

HOST = "lab1"
HOME = "/var/tmp/saboteur"
PYTHON = "env PYTHONPATH=/opt/rig/python PYTHONPYCACHEPREFIX=/var/cache/rig-bytecode python3"


class SabotagedRig:
    """Stands in for a Rig. It is also quicker, since no call has to start Python or enter the host."""

    wait_for = staticmethod(Rig.wait_for)

    def __init__(self, agent):
        self._agent = agent

    def run(self, command, host=HOST, stdin="", check=True):
        assert host == HOST
        done = subprocess.CompletedProcess(command, *self._ask({"shell": command, "stdin": stdin}))
        assert not (check and done.returncode), f"`{command}` exited with {done.returncode}: {done.stderr}"
        return done

    def out(self, command, host=HOST, stdin="", check=True):
        return self.run(command, host, stdin, check).stdout.strip()

    def module(self, name, args, host=HOST, check_mode=False, diff=False, broken=None):
        """`broken` names functions of the product, and what they are to return instead of working."""
        assert host == HOST
        arguments = {**args, "_ansible_check_mode": check_mode, "_ansible_diff": diff}
        return self._ask({"module": name, "args": arguments, "broken": broken or {}})["result"]

    def sabotage(self, name, args, fault, point):
        """The points that the run passed, and its result, which is None if it was killed.

        `point` is a name or a number from 1. The fault "hold" returns there, and leaves the run waiting for good.
        """
        reply = self._ask({"module": name, "args": args, "fault": fault, "point": point})
        return reply["points"], reply["result"]

    def _ask(self, job):
        self._agent.stdin.write(f"{json.dumps(job)}\n")
        self._agent.stdin.flush()
        line = self._agent.stdout.readline()
        assert line, "The agent has ended. See what it wrote to stderr."
        return json.loads(line)


@contextmanager
def sabotaged(rig):
    for path in Path(__file__).with_name("saboteur").glob("*.py"):
        rig.run(f"mkdir -p {HOME} && cat > {HOME}/{path.name}", stdin=path.read_text())
    command = [str(rig.program), "exec", str(rig.dir), HOST, *PYTHON.split(), f"{HOME}/agent.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:
        try:
            yield SabotagedRig(agent)
        finally:
            agent.kill()  # Its host may be gone.
