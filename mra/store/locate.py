"""Finding the model at a location."""

import os

from mra.errors import ModelError
from mra.filesystem import Location
from mra.store import versions
from mra.store.folder import Folder
from mra.store.manifest import Manifest

MARKER = "_mra"  # says that the folder is ours before it has a manifest


def require_manifest(folder: Folder) -> Manifest:
    if manifest := folder.manifest():
        return manifest
    raise ModelError(f"{folder.location} holds no model. Make one with `mra train INPUT --out FOLDER`.")


def locate(location: Location) -> tuple[Folder, Manifest]:
    """The model that readers of `location` should see: a model's folder, a store, or one version's file in a store."""
    folder = Folder(location)
    root, _, name = folder.location.rpartition(f"/{versions.VERSIONS}/")
    if root and (pinned := versions.VERSION_FILE.fullmatch(name)):
        return Folder(root), versions.Versions(Folder(root)).manifest(int(pinned[1]))
    if folder.exists(versions.MARKER):
        return folder, versions.Versions(folder).current()
    return folder, require_manifest(folder)


def holds_model(location: object) -> bool:
    """Whether this names a model or a store, and not data. A damaged one does, so that it is reported as such."""
    if not isinstance(location, str | os.PathLike):
        return False
    try:
        return bool(locate(location))
    except ModelError:
        return any(map(Folder(location).exists, (MARKER, versions.MARKER)))
