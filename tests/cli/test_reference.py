from tests.cli.reference import PAGE, page


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == page(), "Run: python -m tests.cli.reference"
