"""Writing clients' files, and reading what became of them."""

import json

from pfc.clients.configuration import ClientFile


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(document if isinstance(document, str) else json.dumps(document, indent=2))
    return path


def entries(path):
    return {entry.name: entry for entry in ClientFile(path).entries}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: path.read_bytes() for path in paths}
