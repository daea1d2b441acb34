"""The local console that `pfc ui` serves. Needs the `http` extra."""
