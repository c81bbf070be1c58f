import pytest

from classroom import Classroom
from ridgeless.teaching.execution import sandbox
from ridgeless.teaching.scoring import validation

ALL_TRIAL_IDS = validation.TRIAL_IDS


@pytest.fixture(autouse=True, scope="module")
def one_trial_id():
    """Validating a solution for every trial ID would take longer than most tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(validation, "TRIAL_IDS", ALL_TRIAL_IDS[:1])
        yield


@pytest.fixture
def all_trial_ids(monkeypatch):
    monkeypatch.setattr(validation, "TRIAL_IDS", ALL_TRIAL_IDS)


@pytest.fixture(scope="session")
def needs_sandbox():
    if reason := sandbox.explain_unavailability():
        pytest.skip(reason)


@pytest.fixture(scope="session")
def new_classroom(tmp_path_factory, needs_sandbox):
    return lambda *arguments: Classroom(tmp_path_factory.mktemp("class"), *arguments)


@pytest.fixture
def classroom(new_classroom):
    """The sample set, marked by running the code."""
    return new_classroom()


@pytest.fixture
def recorded_classroom(tmp_path):
    """The sample set, marked from the saved answers."""
    return Classroom(tmp_path, options=["--recorded"])
