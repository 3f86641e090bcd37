import pytest

from tests.support.redis_server import RedisServer


@pytest.fixture(scope="package")
def shared_redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="package")
def shared_cluster(tmp_path_factory):
    """One node, which like any other refuses a transaction that spans slots."""
    with RedisServer(tmp_path_factory.mktemp("cluster"), is_cluster=True) as server:
        yield server
