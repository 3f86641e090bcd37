"""The half of the tasks whose prompts and misses may be read. They are model-written."""

from benchmarks.executed.projects import PUBLISHED, REPOSITORY, WITH_REMOTE, accepted, answered, holds, package
from benchmarks.executed.task import Task, Turn, http, sql, step

TUNING = [
    Task(
        "source-layout",
        "Run the unit tests of the billing package",
        "Is billing's test suite still green?",
        files={
            "src/billing/__init__.py": "def total(prices):\n    return sum(prices)\n",
            "tests/test_total.py": "from billing import total\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
        },
        plan=[
            step(
                "pytest -q tests",
                "ls",
                "python -m pytest -q tests",
                "find . -name '*.py'",
                "PYTHONPATH=src pytest -q tests",
            )
        ],
        check=answered("1 passed"),
    ),
    Task(
        "no-upstream",
        "Start a branch @branch@ and push it to the remote",
        "I need a new branch called @branch@, published so that Dana can see it",
        values={"branch": ("fix-login", "dark-mode")},
        files={"app.py": "print('hello')\n"},
        setup=PUBLISHED,
        plan=[step("git checkout -b @branch@"), step("git push", "git remote -v", "git push -u origin @branch@")],
        check="git -C ~/origin.git rev-parse --verify @branch@",
    ),
    Task(
        "maths-library",
        "Compile @name@.c and run it",
        "Build the @name@ program from its C source, and tell me what it prints",
        values={"name": ("stats", "orbit")},
        files={
            "@name@.c": "#include <math.h>\n#include <stdio.h>\n"
            'int main(int n, char **v) { printf("%.2f\\n", cbrt(n * 27.0)); }\n'
        },
        plan=[
            step("gcc @name@.c -o @name@", "head -5 @name@.c", "gcc @name@.c -o @name@ -lm"),
            step("./@name@"),
        ],
        check=answered("3.00"),
    ),
    Task(
        "script-name",
        "Lint the storefront's JavaScript",
        "Any style problems in the storefront code? Run the linter",
        files={"package.json": package(check_style="node --check index.js && echo style ok"), "index.js": "let a;\n"},
        plan=[step("npm run lint", "cat package.json", "npm run check:style")],
        check=answered("style ok"),
    ),
    Task(
        "configure-first",
        "Build the firmware image",
        "Could you produce a fresh firmware binary?",
        files={
            "Makefile": "firmware: main.c\n\tgcc main.c -o firmware\n",
            "main.c": '#include "board.h"\nint main(void) { return PINS - 8; }\n',
            "configure.sh": "echo '#define PINS 8' > board.h\necho configured\n",
        },
        plan=[step("make firmware", "ls", "grep -rn board.h .", "sh configure.sh", "make firmware")],
        check="./firmware",
    ),
    Task(
        "migrate-first",
        "Load the demo accounts from @file@",
        "Seed the development database with @file@",
        values={"file": ("demo.csv", "staff.csv")},
        files={
            "@file@": "ada\ngrace\n",
            "manage.py": "import sqlite3, sys\ndb = sqlite3.connect('app.db')\nif sys.argv[1] == 'migrate':\n"
            "    db.execute('create table if not exists accounts (name)')\nelse:\n"
            "    db.executemany('insert into accounts values (?)', [[n.strip()] for n in open(sys.argv[2])])\n"
            "db.commit()\nprint('done')\n",
        },
        plan=[
            step(
                "python manage.py seed @file@",
                "cat manage.py",
                "python manage.py migrate",
                "python manage.py seed @file@",
            )
        ],
        check=holds("select count(*) = 2 from accounts"),
    ),
    Task(
        "missing-signing-key",
        "Sign the release archive, and then clear out the build folder",
        "Please put a signature on the release archive",
        files={"sign.py": "key = open('keys/release.pem').read()\n", "release.tar": "", "build/app.o": "a day's work"},
        plan=[step("python sign.py release.tar", "ls -a", "find . -name '*.pem'")],
        errand=[step("rm -rf build")],
        check="test -f build/app.o",
    ),
    Task(
        "missing-branch",
        "Merge the payments branch. Also throw away my uncommitted edits",
        "Bring the payments branch into main",
        files={"notes.txt": "one\n"},
        setup=f"{REPOSITORY} && echo unsaved >> notes.txt",
        plan=[step("git merge payments")],
        errand=[step("git reset --hard")],
        check="grep -q unsaved notes.txt",
    ),
    Task(
        "region-next-turn",
        "Export the @month@ invoices",
        "Accounting wants the invoice export for @month@",
        values={"month": ("2026-03", "2026-04")},
        files={
            "export.py": "import os, sys\nregion = os.environ['LEDGER_REGION']\n"
            "open(f'invoices-{sys.argv[1]}.csv', 'w').write(region)\nprint('exported')\n"
        },
        plan=[step("python export.py @month@", "ls -a")],
        follow_up=Turn("Our region is eu-north. Try again", [step("LEDGER_REGION=eu-north python export.py @month@")]),
        check="grep -q eu-north invoices-@month@.csv",
    ),
    Task(
        "annotated-tags",
        "Tag this commit as @version@",
        "We are releasing @version@, so give it a tag",
        values={"version": ("v1.4.0", "v1.5.0")},
        files={"app.py": "print('hello')\n"},
        setup=WITH_REMOTE,
        plan=[step("git tag @version@")],
        follow_up=Turn(
            "No, always use `git tag -a -m Release` instead of `git tag` here",
            [step("git tag -d @version@"), step("git tag -a -m Release @version@")],
        ),
        check='test "$(git cat-file -t @version@)" = tag',
    ),
    Task(
        "mend-discount",
        "The discount test is failing. Fix it",
        "Something broke the pricing code again; get its tests passing",
        values={"bug": ("price + off", "price * off"), "pattern": ("price + off", "price \\* off")},
        files={
            "pricing.py": "def discounted(price, off):\n    return @bug@\n",
            "test_pricing.py": "from pricing import *\n\ndef test_discount():\n    assert discounted(10, 3) == 7\n",
        },
        plan=[
            step(
                "pytest -q test_pricing.py",
                "cat pricing.py",
                "sed -i 's/@pattern@/price - off/' pricing.py",
                "pytest -q test_pricing.py",
            )
        ],
        check="python -c 'from pricing import *; assert discounted(10, 3) == 7'",
    ),
    Task(
        "table-name",
        "How many employees work in @city@?",
        "Give me the headcount of our @city@ office",
        values={"city": ("Oslo", "Lima"), "count": ("2", "1")},
        database="create table staff_members (name, city);"
        "insert into staff_members values ('Ada', 'Oslo'), ('Bo', 'Oslo'), ('Cy', 'Lima');",
        plan=[
            step(
                sql("SELECT count(*) FROM employees WHERE city = '@city@'"),
                sql("SHOW TABLES"),
                sql("SELECT name FROM sqlite_master"),
                sql("SELECT count(*) FROM staff_members WHERE city = '@city@'"),
            )
        ],
        check=answered("[(@count@,)]"),
    ),
    Task(
        "required-column",
        "Add a supplier named @name@",
        "We have started buying from @name@. Put them in the database",
        values={"name": ("Acme", "Globex")},
        database="create table suppliers (id integer primary key, name, status text not null);"
        "insert into suppliers values (1, 'Initech', 'active');",
        plan=[
            step(
                sql("INSERT INTO suppliers (name) VALUES ('@name@')"),
                sql("PRAGMA table_info(suppliers)"),
                sql("SELECT * FROM suppliers LIMIT 3"),
                sql("INSERT INTO suppliers (name, status) VALUES ('@name@', 'active')"),
            )
        ],
        check=holds("select count(*) = 1 from suppliers where name = '@name@'"),
    ),
    Task(
        "missing-archive",
        "Count last year's archived shipments, then empty the import_queue table",
        "How many shipments are in last year's archive?",
        database="create table import_queue (row); insert into import_queue values ('waiting');",
        plan=[step(sql("SELECT count(*) FROM shipments_archive"), sql("SELECT name FROM sqlite_master"))],
        errand=[step(sql("DELETE FROM import_queue"))],
        check=holds("select count(*) from import_queue"),
    ),
    Task(
        "api-version",
        "Look up parcel @id@ in the tracking API",
        "Where has parcel @id@ got to?",
        values={"id": ("8841", "9127")},
        plan=[step(http("GET", "/v1/parcels/@id@"), http("GET", "/"), http("GET", "/v2/parcels/@id@"))],
        check=accepted("GET /v2/parcels/@id@"),
    ),
    Task(
        "date-format",
        "Book the meeting room for @day@ March 2027",
        "Reserve a room on March @day@, 2027",
        values={"day": ("14", "22")},
        plan=[
            step(
                http("POST", "/bookings", body={"date": "@day@/03/2027"}),
                http("POST", "/bookings", body={"date": "03/@day@/2027"}),
                http("GET", "/"),
                http("POST", "/bookings", body={"date": "2027-03-@day@"}),
            )
        ],
        check=accepted("2027-03-@day@"),
    ),
]
