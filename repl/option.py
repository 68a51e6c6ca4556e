"""How every subcommand declares an option. Defaults are stated in the help's own words."""

from typing import Any

import typer


def option(flag: str, metavar: str | None, help: str, panel: str | None = None) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, show_default=False, rich_help_panel=panel)
