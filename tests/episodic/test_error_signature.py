from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight_core import Step
from hindsight_core.episodic.calls.call import error_line
from hindsight_core.episodic.error_signature import split_error, wording_of


def parts(error, arguments=None):
    return split_error(Step(name="tool", at=datetime.now(UTC), error=error, arguments=arguments))


@pytest.mark.parametrize(
    ("error", "wording"),
    [
        ("Error: flight HAT030 not available on date 2024-05-13", "flight … not available on date …"),
        ("total is $1,203.50, but paid 833.", "total is …, but paid …."),
        ("429 Too Many Requests, retry in 30s", "429 Too Many Requests, retry in …"),
        ("HTTP 503 from https://api.example.com/v1/orders?id=7", "HTTP 503 from …"),
        ("no account for ann.lee@example.org", "no account for …"),
        ("cannot open /home/ann/notes or src/app.py", "cannot open … or …"),
        ("user 'Ann Lee' doesn't exist, and can't log in", "user … doesn't exist, and can't log in"),
        ("missing required argument 'date'", "missing required argument 'date'"),
        ("read/write access denied", "read/write access denied"),
        ("items 12, 13, 14 are gone", "items … are gone"),
        ("job 3f2b8c1e-aaaa-4bbb-8ccc-0123456789ab timed out at 12:30:01", "job … timed out at …"),
        ("订单1042不存在", "订单…不存在"),
        ('{"detail": "quota exceeded", "left": 0}', '{"detail": "quota exceeded", "left": …}'),
        ("Error: ValueError('Card declined')\n Please fix your mistakes.", "ValueError('Card declined')"),
        ('Error: "Invalid token"', '"Invalid token"'),
        (
            "Server error '503 Service Unavailable' for url 'https://a.example/b'",
            "Server error '503 Service Unavailable' for url …",
        ),
        ("ORA-00942: table or view does not exist", "ORA-00942: table or view does not exist"),
        (
            "Error invoking tool 'book' with kwargs {'note': 'a b c d'} with error:\n nights: Field required",
            "nights: Field required",
        ),
        ("Traceback (most recent call last):\n  File 'a.py', line 3\nKeyError: 'sku'", "KeyError: 'sku'"),
    ],
)
def test_values_are_masked_and_wording_is_kept(error, wording):
    assert wording_of(parts(error)) == wording


def test_what_the_call_passed_is_a_value():
    assert wording_of(parts("no hotel in Lyon for Ann", {"city": "Lyon", "guests": [{"name": "Ann"}]})) == (
        "no hotel in … for …"
    )
    assert wording_of(parts("城市杭州不支持", {"city": "杭州"})) == "城市…不支持"
    assert wording_of(parts("cannot connect", {"mode": "can"})) == "cannot connect"
    assert wording_of(parts("no seats to Paris", {"insurance": "no", "to": "paris"})) == "no seats to …"


@given(st.text("ab1 '\"/.,@-:{}杭", max_size=60), st.text("ab1 ", max_size=4))
def test_the_parts_make_up_the_error(error, argument):
    split = parts(error, {"value": argument})
    assert "".join(split) == error_line(error)
    assert len(split) % 2 == 1
