from tests.ledger.kills import WRITERS, survive_kills


def test_two_hundred_kills_among_four_writers(home, tmp_path):
    survive_kills([home] * WRITERS, tmp_path / "journal", kills=200)
