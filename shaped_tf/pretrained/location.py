"""A checkpoint's files, in a folder or on the Hugging Face hub."""

import os
import re

from shaped_tf.common.errors import ShapedError

_SUBSTITUTES = {
    "model.safetensors": "model.safetensors.index.json",
    "spiece.model": "tokenizer.json",
}
"""For each file that a checkpoint may lack, the one that it then has."""


def find(name: str, file: str) -> str | None:
    """Gives one of a model's files as a local path, or None if the model has no such file.

    A name on the hub may end in `@` and a commit, as `fixed_name` gives it.
    Where the hub cannot be asked, a model whose cache holds a file's substitute lacks that file.
    """
    if os.path.isdir(name):
        path = os.path.join(name, file)
        return path if os.path.isfile(path) else None
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*(@\w+)?", name):
        raise ShapedError(f"{name} is neither a folder nor a name like google-t5/t5-small.")
    import huggingface_hub
    from huggingface_hub import errors

    repository, _, commit = name.partition("@")
    try:
        return str(huggingface_hub.hf_hub_download(repository, file, revision=commit or None))
    except Exception as error:  # The hub, its HTTP client and the disk each have their own.
        is_unreachable = isinstance(error, errors.LocalEntryNotFoundError)
        if isinstance(error, errors.EntryNotFoundError) and not is_unreachable:
            return None
        if is_unreachable and _has_cached_substitute(name, file):
            return None
        raise ShapedError(
            f"{name} is not a folder, and its {file} could not be downloaded from the "
            f"Hugging Face hub: {_cause(error)}"
        ) from error


def fixed_name(name: str, found: str) -> str:
    """Names a model so that it stays the same from anywhere, given a path that `find` gave."""
    if os.path.isdir(name):
        return os.path.abspath(name)
    return f"{name.partition('@')[0]}@{os.path.basename(os.path.dirname(found))}"


def unavailable(name: str, files: list[str], cause: ShapedError) -> ShapedError:
    """Makes the error that says what to fetch for a model that is built on `name`."""
    if os.path.isabs(name):
        return ShapedError(f"This model needs the frozen weights that it was trained on: {cause}")
    repository, _, commit = name.partition("@")
    return ShapedError(
        f"This model needs {repository}, which could not be fetched from the Hugging Face hub. "
        f"Connect once, or run `hf download {repository} {' '.join(files)} --revision {commit}` "
        "elsewhere and copy that machine's ~/.cache/huggingface to this one."
    )


def _has_cached_substitute(name: str, file: str) -> bool:
    import huggingface_hub

    if file not in _SUBSTITUTES:
        return False
    repository, _, commit = name.partition("@")
    find_cached = huggingface_hub.try_to_load_from_cache
    return isinstance(find_cached(repository, _SUBSTITUTES[file], revision=commit or None), str)


def _cause(error: Exception) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.GatedRepoError):
        return "the model is gated. Accept its terms there, and set HF_TOKEN."
    if isinstance(error, errors.RepositoryNotFoundError):
        return "there is no such model, or it is private. Check the name, or set HF_TOKEN."
    for cause in (error, error.__cause__):
        if status := getattr(getattr(cause, "response", None), "status_code", None):
            return f"it answered with status {status}. Check the name, or give a folder."
    reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    return f"{reason}. Check the name and the connection, or give a folder."
