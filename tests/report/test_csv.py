"""No spreadsheet may run a cell of `pfc log --csv`."""

import pytest

from pfc.cli.log_output import inert_cell


@pytest.mark.parametrize("start", "=+-@\uff1d\uff0b\uff0d\uff20")
def test_nothing_before_a_formula_hides_it(start):
    for before in ("", " ", '"', "\t", "\r", "\n", "\x00", "\u00a0", "\u3000", "\ufeff", "a;", 'a;" '):
        for value in (f"{before}{start}1", (f"{before}{start}1", "b")):
            cell = inert_cell(value)
            assert f"{start}1" in cell
            assert not any(piece.lstrip().lstrip('" ').startswith(start) for piece in cell.split(";")), cell


def test_ordinary_cells_are_left_alone():
    cells = [inert_cell(value) for value in (7, "2026-01-01T00:00:00.000Z", "a-b:c@d", ("A", "B"))]
    assert cells == ["7", "2026-01-01T00:00:00.000Z", "a-b:c@d", "A B"]
