from tests.support.redis_server import RedisServer


def prepare(request):
    server = RedisServer(request.getfixturevalue("tmp_path")).__enter__()
    request.addfinalizer(server.__exit__)
    return {"redis_url": server.url, "server": server}


def check(names):
    [key] = names["server"].client.keys("hindsight:{*}:*:messages")
    assert names["server"].client.ttl(key) > 0
