"""Name the exact weights that a model's name or folder stands for."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from psylm.errors import ModelError

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
# In the order in which transformers looks for them.
WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


class Location(NamedTuple):
    """A folder, or a name on the Hub with its `commit`."""

    source: str
    commit: str | None = None

    @property
    def revision(self) -> str:
        return self.commit or folder_revision(Path(self.source))


def locate(name: str) -> tuple[Location, Location | None]:
    """Where a model's weights are, and where its LoRA adapter is if it is one."""
    if (folder := Path(name).expanduser()).is_dir():
        own, file = Location(str(folder)), folder / ADAPTER_CONFIG
    else:
        repository, _, asked = name.partition("@")
        file = hub_config(repository, asked or None)
        own = Location(repository, file.parent.name)
    if file.name != ADAPTER_CONFIG or not file.is_file():
        return own, None
    try:
        settings = json.loads(file.read_bytes())
        base = settings["base_model_name_or_path"] + "@" * bool(
            settings.get("revision")
        )
        return locate(base + (settings.get("revision") or ""))[0], own
    except (ValueError, KeyError, TypeError, ModelError) as error:
        raise ModelError(
            f"{name} is an adapter, and its base model cannot be found. Correct "
            f"base_model_name_or_path in its {ADAPTER_CONFIG}. {error}"
        ) from None


def bytes_to_download(location: Location) -> int:
    """Of the weights that are not here yet. It is 0 where the Hub does not say."""
    import huggingface_hub as hub

    def is_here(name: str) -> bool:
        return isinstance(
            hub.try_to_load_from_cache(source, name, revision=commit), str
        )

    def size(name: str) -> int:
        url = hub.hf_hub_url(source, name, revision=commit)
        return 0 if is_here(name) else hub.get_hf_file_metadata(url).size or 0

    source, commit = location
    for name in (
        sorted(WEIGHT_FILES, key=lambda each: not is_here(each)) if commit else ()
    ):
        with suppress(Exception):  # No such file, or no network.
            if not name.endswith(".json"):
                return size(name)
            index = Path(hub.hf_hub_download(source, name, revision=commit))
            return sum(
                map(size, set(json.loads(index.read_bytes())["weight_map"].values()))
            )
    return 0


def folder_revision(*paths: Path) -> str:
    """Changes whenever one of the files, or a file in one of the folders, is
    written."""
    files = [
        file
        for path in paths
        for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    ]
    stamps = [
        (
            file.name,
            (status := file.stat()).st_size,
            status.st_mtime_ns,
            status.st_ctime_ns,
        )
        for file in files
        if file.is_file()
    ]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:40]


def hub_config(repository: str, revision: str | None) -> Path:
    """A model's or an adapter's configuration, in a folder that is named by its commit
    on the Hugging Face Hub. Without a network, it is the cached one."""
    from huggingface_hub import constants, errors, hf_hub_download

    # People set this very high to mean "no limit", which a socket cannot take.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)
    try:
        with suppress(errors.EntryNotFoundError):
            return Path(hf_hub_download(repository, CONFIG, revision=revision))
        return Path(hf_hub_download(repository, ADAPTER_CONFIG, revision=revision))
    except errors.GatedRepoError:
        cause = (
            f"it is gated. Accept its terms at https://huggingface.co/{repository} and "
            "log in with `hf auth login`"
        )
    except errors.RevisionNotFoundError:
        cause = f"it has no revision {revision!r}. Check its branches on the Hub"
    except errors.RepositoryNotFoundError, errors.HFValidationError:
        cause = (
            "it is neither a folder nor a public model on the Hugging Face Hub. Check "
            "the spelling, or log in with `hf auth login` if it is private"
        )
    except errors.EntryNotFoundError, errors.HfHubHTTPError:
        cause = (
            "it is not a folder, is not in the local cache, and the Hugging Face Hub "
            "did not serve it. Check the spelling and the network, or download it "
            "elsewhere and give its folder"
        )
    raise ModelError(f"Cannot load {repository}: {cause}.")
