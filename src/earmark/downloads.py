"""The user's cache, and public archives fetched into it."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path

from earmark.errors import Absent, EarmarkError


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("EARMARK_CACHE") or user_cache_path("earmark")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@dataclass(frozen=True)
class Archive:
    url: str
    checksum: str
    remedy: str

    def unpacked(self, *, download: bool) -> Path:
        """The archive's folder in the cache. It appears only once checked and wholly unpacked."""
        name = self.url.rpartition("/")[2]
        folder = cache_folder("archives") / name.partition(".")[0]
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                if not download:
                    raise Absent(f"{name} has not been downloaded.")
                with TemporaryDirectory(dir=folder.parent) as scratch:
                    shutil.unpack_archive(self._fetch(name, scratch), Path(scratch, "content"))
                    Path(scratch, "content").rename(folder)
        return folder

    def _fetch(self, name: str, folder: str) -> str:
        import pooch

        try:
            return str(pooch.retrieve(self.url, self.checksum, name, folder, progressbar=True))
        except ValueError:
            raise EarmarkError(f"{self.url} does not match its checksum. Try again. {self.remedy}") from None
        except OSError as error:
            raise EarmarkError(f"Cannot download {self.url} ({type(error).__name__}). {self.remedy}") from None
