import pytest
from shared.gpu_lab import Lab
from shared.sabotage import sabotaged


@pytest.fixture(scope="session")
def agent(rig):
    with sabotaged(rig) as sabotaged_rig:
        yield sabotaged_rig


@pytest.fixture
def lab(agent):
    lab = Lab(agent)
    lab.clear()
    return lab
