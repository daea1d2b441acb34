"""`pfc notify`."""

import typer

from pfc.cli.common import CANNOT_PROCEED, HomeOption, JsonOption, emit_json, say

app = typer.Typer(no_args_is_help=True, help="Notices that tell approvers of a call that waits.")


@app.command("test")
def send_test_notice(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Send a test notice to each service in the home folder's approvals.toml."""
    from pfc.location import home_path
    from pfc.notices.delivery import send_test

    deliveries = send_test(home_path(home))
    if as_json:
        emit_json([delivery._asdict() for delivery in deliveries])
    else:
        for delivery in deliveries:
            say(str(delivery), "red" if delivery.fault else "green")
    if any(delivery.fault for delivery in deliveries):
        raise typer.Exit(CANNOT_PROCEED)
