"""Where the home folder is. Apart from `home`, so that finding it loads nothing heavy."""

import os
from pathlib import Path


def home_path(given: str | os.PathLike[str] | None = None) -> Path:
    chosen = given or os.environ.get("PFC_HOME")
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_data_path("pfc", appauthor=False)
    return Path(chosen).expanduser().absolute()
