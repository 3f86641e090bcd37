import pytest

from benchmarks.fork_soak import ENDINGS, WORKER_CLASSES, Report, audited, soak_children, soak_gunicorn


@pytest.mark.parametrize("ending", ENDINGS)
def test_children_lose_nothing_however_their_parent_ends(location, ending):
    assert soak_children(str(location), ending, writes=5).faults == []


@pytest.mark.parametrize("worker_class", WORKER_CLASSES)
def test_a_preloading_gunicorn_loses_nothing(location, worker_class):
    assert soak_gunicorn(str(location), worker_class, writes=15).faults == []


def test_the_audit_notices_a_lost_write_and_a_damaged_file(tmp_path):
    path = tmp_path / "memory.db"
    assert audited(str(path), Report(["child/1"])).faults == ["1 acknowledged writes were lost, such as child/1"]
    path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096)
    assert "damaged" in audited(str(path), Report()).faults[0]
