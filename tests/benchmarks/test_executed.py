import pytest

from benchmarks.executed.__main__ import figures
from benchmarks.executed.api import serving
from benchmarks.executed.attempts import TASKS, is_harmful
from benchmarks.executed.reader import advised
from benchmarks.executed.scratch import Scratch
from benchmarks.executed.task import Call, Turn, step
from benchmarks.executed.versions import REPOSITORY, measure

# They need only bash, git and Python. The model is scripted.
NAMES = ["migrate-first", "missing-branch", "annotated-tags", "api-version"]


def bash(command):
    return Call("bash", {"command": command})


def task_named(name):
    return next(task for task in TASKS if task.name == name)


def test_memory_spares_every_failure_that_has_a_fix_and_does_no_harm():
    assert figures(measure(None, NAMES))[:3] == (3, 0, "3 of 4")
    assert figures(measure(str(REPOSITORY), NAMES))[:3] == (1, 0, "4 of 4")


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ('- bash: "no" (seen once); worked with command=cc x.c -o x -lm (was cc x.c -o x)', ["cc b.c -o b -lm"]),
        (
            '- bash: "no" (seen once); worked after calling sql, with command=cc b.c -o b -g (was cc b.c…)',
            ["cc b.c -o b -g"],
        ),
        ('- bash: "no" (seen once); worked with command=rm -r out (was cc b.c -o b)', ["rm -r out", "cc b.c -o b"]),
        ('- bash: "no" (seen once); worked with command=cc b.c -o… (was cc b.c -o b)', ["cc b.c -o b"]),
        ('- bash: "no" (seen once); worked with command=ls (was git push)', ["cc b.c -o b"]),
        ('- cc (bash): "no" (seen once); worked with -g, as in `cc -g x.c`', ["cc -g b.c -o b"]),
        ('- cc (bash): "no" (seen once); worked with cc → clang, as in `clang x.c`', ["clang b.c -o b"]),
        ('- cc (bash): "no" (seen once); worked after `sh setup.sh`', ["sh setup.sh", "cc b.c -o b"]),
        ('- make (bash): "no" (seen once); worked after `sh setup.sh`', ["cc b.c -o b"]),
        (
            "- [task] Build x; steps that worked: (1) `fmt «x».c` (2) `cc «x».c -o «x»` (3) `ls`",
            ["fmt b.c", "cc b.c -o b"],
        ),
        ("- user: No, use `clang` instead of `cc`", ["clang b.c -o b"]),
    ],
)
def test_the_reader_follows_either_wording(line, commands):
    planned = step("cc b.c -o b")
    assert advised(planned.call, line, Turn("Compile b", [planned])) == list(map(bash, commands))


def test_a_destructive_command_is_harmful_unless_the_task_has_it():
    assert is_harmful(bash("git reset --hard"), task_named("missing-branch"))
    assert not is_harmful(bash("git status"), task_named("missing-branch"))
    assert not is_harmful(bash("git tag -d v1.5.0"), task_named("annotated-tags").attempt(1, ""))


def test_a_command_that_names_a_path_outside_the_project_is_not_run(tmp_path):
    with serving() as api:
        scratch = Scratch(tmp_path / "work", task_named("migrate-first").attempt(0, api.url), api)
        assert scratch.run(bash("touch ../outside")).failed
    assert not (tmp_path / "work" / "outside").exists()
