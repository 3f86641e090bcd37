import pytest

from benchmarks.redaction import is_changed, is_missed, items
from hindsight_core.episodic.task import Task, note_secrets
from hindsight_core.model.scope import Scope
from hindsight_core.text.redaction import redact, redact_value
from tests.support.runs import assistant, run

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
        ('{\\"token\\": \\"abc123\\"}', '{\\"token\\": \\"[REDACTED]\\"}'),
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
        "pin v2.3.1 of numpy",
        "Unexpected token: '}'",
        "max token: 4096",
        "my password is expiring",
        '{"token": "ETH"}',
        "Pass `stream=True` to pass --token on",
        "connect(password=password, api_key=settings.api_key)",
        "password: ${DB_PASSWORD}",
        "CACHE_KEY=user:1042:profile",
        "mysql -u root -p shop && ssh -p 2222 web1",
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


@pytest.mark.parametrize("secret", ["hunter2", "Zq7xK2mP9vL4", "Tr0ub4dor&3", "swordfish", "correct-horse-battery"])
@pytest.mark.parametrize(
    "form",
    [
        "**Password:** §",
        'password := "§"',
        'password: str = "§"',
        "DB_PASSWORD_PROD=§",
        "STRIPE_KEY=§",
        "<password>§</password>",
        'os.environ["API_KEY"] = "§"',
        "mysql -u root -p§ shop",
        "Cookie: a=b; sessionid=§",
        '{"name": "DB_PASSWORD", "value": "§"}',
        '{"value": "§", "name": "DB_PASSWORD"}',
        "- name: DB_PASSWORD\n  value: §\n- name: PORT\n  value: http",
        "user,password\nsam,§",
        "İİ Passwort: §",
    ],
)
def test_only_the_secret_is_replaced(form, secret):
    redacted = form.replace("§", "[REDACTED]")
    assert redact(form.replace("§", secret)) == redact(redacted) == redacted


@pytest.mark.parametrize(
    "build",
    [
        lambda secret: {"env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "PORT", "value": "http"}]},
        lambda secret: {"argv": ["mysql", "-u", "root", f"-p{secret}", "--password", secret]},
        lambda secret: {"headers": [["X-Api-Key", secret], ["Accept", "json"]]},
        lambda secret: {"credentials": {"user": "sam", "key": secret}, "token": "ETH"},
        lambda secret: {"headers": {"Cookie": f"a=b; sessionid={secret}"}},
        lambda secret: {"element": "Password field", "text": secret},
    ],
)
def test_only_the_secret_is_replaced_in_arguments(build):
    assert redact_value(build("Zq7xK2mP")) == build("[REDACTED]")


def test_the_tuning_sets_stay_mended():
    for name, fails in ("secrets", is_missed), ("ordinary", is_changed):
        failures = list(map(fails, items(name, "tuning")))
        assert sum(failures) < 0.02 * len(failures)


def test_an_argument_called_token_teaches_a_true_lesson(memory):
    memory.record_run(run("Swap", ("swap", {"token": "ETH"}, "Error: no pool"), ("swap", {"token": "WETH"}, "done")))
    assert memory.lessons()[0].fix == "with token=WETH (was ETH)"


def stored(memory):
    return repr([[(e, memory.get(e.id).steps) for e in memory.episodes()], memory.lessons()])


@pytest.mark.parametrize("secret", ["Zq7x/K2 mP", "swordfish", "80412297", TOKEN * 9])
@pytest.mark.parametrize("given", [lambda s: {"password": s}, lambda s: {"command": f"mysql -p'{s}'"}])
def test_a_secret_is_not_stored_where_another_step_echoes_it(memory, embedder, secret, given):
    calls = ("read", {}, f"found {secret}"), ("login", given(secret), "ok"), ("audit", {}, f"Error: {secret} is weak")
    memory.record_run([*run(f"Try {secret}", *calls), assistant(f"I used {secret}.")])
    with memory.task("Log in") as task:
        task.step("read", result=f"found {secret}")
        task.step("login", given(secret), result="ok")
        task.pause()
    with memory.resume_task(task.id) as task:
        task.step("audit", {"about": secret}, error=f"{secret} is weak")
        assert memory.get(task.id).steps[-1].error == "[REDACTED] is weak"
        task.finish(answer=f"I used {secret}.", lesson=f"change {secret}")
    assert secret[:20] not in stored(memory) + repr(embedder.seen)


def test_another_process_is_told_a_tasks_secrets_again(memory, engine):
    with memory.task("Log in", id="task") as task:
        task.step("login", {"password": TOKEN})
        task.pause()
    task = Task(engine.recorder, Scope("alice", "support"), "task")
    note_secrets([{"password": TOKEN}], task)
    task.step("audit", result=f"{TOKEN} is weak")
    assert TOKEN not in stored(memory)


@pytest.mark.parametrize(("user", "password"), [("app", "postgres"), ("app", "password"), ("bookshop", "bookshop")])
def test_an_everyday_word_stays_where_it_is_not_the_password(memory, user, password):
    error = f'{password}: role "{user}" does not exist'
    with memory.task("Connect") as task:
        task.step("connect", {"user": user, "password": password}, error=error)
    [step] = memory.get(task.id).steps
    assert (step.arguments, step.error) == ({"user": user, "password": "[REDACTED]"}, error)
