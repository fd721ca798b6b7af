import threading
from types import SimpleNamespace

from ansible_collections.gpulab.core.plugins.module_utils._system import nvml


def read_with(monkeypatch, initialise, patience):
    library = SimpleNamespace(nvmlInit=initialise, NVMLError=LookupError)
    monkeypatch.setattr(nvml, "library", lambda name: library)
    return nvml.read_gpus(patience)


def test_a_library_that_breaks_is_not_taken_for_a_driver_that_hangs(monkeypatch):
    fault = read_with(monkeypatch, lambda: None, patience=600).fault
    assert "nvmlSystemGetDriverVersion" in fault and "reboot" not in fault


def test_a_call_that_never_returns_is_given_up(monkeypatch):
    released = threading.Event()
    assert "did not answer" in read_with(monkeypatch, released.wait, patience=0.01).fault
    released.set()
