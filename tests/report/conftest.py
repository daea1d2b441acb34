import pytest


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def verify(cli, tmp_path, page):
    """Verifies a story against its trust file, and writes the page."""

    def run(story, *options):
        ledger = story.write(tmp_path)
        return cli("verify", ledger, "--trust", tmp_path / "trust.json", "--html", page, *options)

    return run
