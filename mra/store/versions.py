"""A store of versions: one manifest each, over one pool of files, and a pointer to the one that readers see."""

import json
import re
from dataclasses import dataclass

from mra.errors import MissingFileError, ModelError
from mra.store.folder import Folder
from mra.store.manifest import Manifest

MARKER = "_mra_store"
POINTER = "current.json"
VERSIONS = "versions"
VERSION_FILE = re.compile(r"(\d{6,})\.json")


@dataclass(frozen=True)
class Pointer:
    version: int
    rolled_back: bool
    earlier: list[int] | None  # the versions that served before it and were not rolled back, where that is known


def version_path(number: int) -> str:
    return f"{VERSIONS}/{number:06}.json"


class Versions:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    def numbers(self) -> list[int]:
        return sorted(int(found[1]) for found in map(VERSION_FILE.fullmatch, self.folder.names(VERSIONS)) if found)

    def manifest(self, number: int) -> Manifest:
        if manifest := self.folder.manifest(version_path(number)):
            return manifest
        raise MissingFileError(f"{self.folder.location} has no version {number}. `mra versions` lists those it has.")

    def pointer(self) -> Pointer | None:
        try:
            body = json.loads(self.folder.get(POINTER).to_pybytes())
            earlier = list(map(int, body["earlier"])) if "earlier" in body else None
            return Pointer(int(body["version"]), bool(body["rolled_back"]), earlier)
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            raise ModelError(
                f"{self.folder.location}/{POINTER} is damaged. Set it with `mra versions STORE --rollback VERSION`."
            ) from None

    def current(self) -> Manifest:
        pointer = self.pointer()
        while pointer:
            try:
                return self.manifest(pointer.version)
            except MissingFileError:
                # A run may have switched and pruned between our two reads.
                if pointer == (pointer := self.pointer()):
                    raise
        raise ModelError(f"{self.folder.location} has no current version. Make one with `mra retrain --config FILE`.")
