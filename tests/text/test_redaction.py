import pytest

from hindsight_core.text.redaction import redact, redact_value

TOKEN = "A1b2C3d4E5f6G7h8I9j0K1l2"


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        (f"use sk-proj-{TOKEN} now", "use [REDACTED] now"),
        (f"密钥sk-{TOKEN}。", "密钥[REDACTED]。"),
        (f"ghp_{TOKEN}", "[REDACTED]"),
        ("AKIA" + "ABCD1234" * 2, "[REDACTED]"),
        (f"eyJ{TOKEN}.{TOKEN}.{TOKEN}", "[REDACTED]"),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----!", "[REDACTED]!"),
        (f"Authorization: Bearer {TOKEN}", "Authorization: Bearer [REDACTED]"),
        ("Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic [REDACTED]"),
        ("postgresql://app:p@ss/w0rd@db:5432/x", "postgresql://app:[REDACTED]@db:5432/x"),
        ("redis://:swordfish@cache", "redis://:[REDACTED]@cache"),
        ("DB_PASSWORD=swordfish next", "DB_PASSWORD=[REDACTED] next"),
        ("password=secret", "password=[REDACTED]"),
        ("password=a&b;c next", "password=[REDACTED] next"),
        ("/login?password=abc&user=bob", "/login?password=[REDACTED]&user=bob"),
        ("AWS_SECRET_ACCESS_KEY = abc/def", "AWS_SECRET_ACCESS_KEY = [REDACTED]"),
        ('{"apiKey": "two words", "a": 1}', '{"apiKey": "[REDACTED]", "a": 1}'),
        ('{\\"token\\": \\"abc\\"}', '{\\"token\\": \\"[REDACTED]\\"}'),
        ("My password is swordfish.", "My password is [REDACTED]."),
        ("log in with password hunter2 please", "log in with password [REDACTED] please"),
        ("the password for staging is hunter2", "the password for staging is [REDACTED]"),
        ("my PIN is 4821", "my PIN is [REDACTED]"),
        ("我的密码是abc123，请保密", "我的密码是[REDACTED]，请保密"),
        ("我的密码是abc123请保密", "我的密码是[REDACTED]请保密"),
        ("mysql --password swordfish -h db", "mysql --password [REDACTED] -h db"),
    ],
)
def test_secrets_are_removed(text, redacted):
    assert redact(text) == redacted
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "The password is wrong, so send a password reset link.",
        "max_tokens=100 and next_page_token=abc123",
        "Invalid token: expired",
        "Error: invalid token: signature has expired",
        "The secret is to practise daily.",
        "the bearer of bad news",
        "http://localhost:8080/users/@me",
        "task-management-for-large-teams and order HAT069",
        "密码是错误的",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert redact(text) == text


def test_values_are_redacted_by_their_keys():
    value = {"headers": {"X-Api-Key": "abc", "Accept": "json"}, "users": [{"password": 1234}], "max_tokens": 5}
    assert redact_value(value) == {
        "headers": {"X-Api-Key": "[REDACTED]", "Accept": "json"},
        "users": [{"password": "[REDACTED]"}],
        "max_tokens": 5,
    }


def test_no_secret_is_stored_or_embedded(memory, embedder):
    secret = f"sk-{TOKEN}"
    memory.remember(f"key {secret}", metadata={"note": secret})
    with memory.task(f"Use {secret}", metadata={"password": TOKEN}) as task:
        task.step("login", {"password": TOKEN}, error=f"{TOKEN} was refused")
        task.step("login", {"header": secret}, result={"token": TOKEN})
        task.finish("success", answer=secret, lesson=f"use {secret}")
    memory.recall(f"where is {secret}")
    stored = [(episode, memory.get(episode.id).steps) for episode in memory.episodes()]
    assert len(stored) == 2 and TOKEN not in repr([stored, embedder.seen])
