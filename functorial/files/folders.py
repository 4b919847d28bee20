"""Where the library keeps what it can make again."""

import os
from pathlib import Path

from platformdirs import user_cache_dir


def cache_folder() -> Path:
    """The folder that ``FUNCTORIAL_CACHE`` names, or else one in the user's cache."""
    return Path(os.environ.get("FUNCTORIAL_CACHE") or user_cache_dir("functorial")).expanduser()
