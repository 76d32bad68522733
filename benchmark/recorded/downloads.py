"""The official data sets: fetched once into the user's cache, checked, and unpacked."""

import os
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...common.errors import SedbenchError
from ...common.files import cache_folder
from ...common.runtime.output import require_space
from ...common.runtime.progress import log

_CC_BY = "by Grégoire Lafay (IRCCYN), under the licence CC BY 3.0"
_TUT = (
    "by Tampere University of Technology. Its licence allows non-commercial research only, and "
    "forbids passing on the audio or the annotations. The full terms come with the data"
)


class DataSet(NamedTuple):
    address: str
    archives: dict[str, str]
    """MD5 sums by file name."""
    terms: str


def _challenge(name: str, md5: str) -> tuple[str, DataSet]:
    return name, DataSet(f"https://archive.org/download/{name}", {f"{name}.zip": md5}, _CC_BY)


def _tut(name: str, record: int, audio: list[str], **parts: str) -> tuple[str, DataSet]:
    parts |= {f"audio.{n}" if len(audio) > 1 else "audio": md5 for n, md5 in enumerate(audio, 1)}
    archives = {f"{name}.{part}.zip": md5 for part, md5 in parts.items()}
    return name, DataSet(f"https://zenodo.org/record/{record}/files", archives, _TUT)


DATA_SETS = dict(
    [
        _challenge("dcase2016_task2_train_dev", "4e1b5e8887159193e8624dec801eb9e7"),
        _challenge("dcase2016_task2_test_public", "ac98768b39a08fc0c6c2ddd15a981dd7"),
        _tut(
            "TUT-sound-events-2016-development",
            45759,
            audio=["a6006efaa85bb69d5064b00c6802a8f8"],
            doc="33fd26a895530aef607a07b08704eacd",
            meta="7b29f0e2b82b3f264653cb4fa43da75d",
        ),
        _tut(
            "TUT-sound-events-2016-evaluation",
            996424,
            audio=["29434e8c53bd51206df0234e6cf2238c"],
            doc="0644b54d96f4cefd0ecb2c7ea9161aa9",
            meta="91c266b0780ac619a0d74298a3805e9e",
        ),
        _tut(
            "TUT-acoustic-scenes-2016-development",
            45739,
            audio=[
                "e39546e65f2e72517b6335aaf0c8323d",
                "d36cf3253e2c041f68e937a3fe804807",
                "0393a9620ab882b1c26d884eccdcffdd",
                "fb3e4e0cd7ea82120ec07031dee558ce",
                "a19cf600b33c8f88f6ad607bafd74057",
                "591aad3219d1155342572cc1f6af5680",
                "9e6c1897789e6bce13ac69c6caedb7ab",
                "c4718354f48fcc9dfc7305f6cd8325c8",
            ],
            doc="f94ad46eb36325d9fbce5d60f7fc9926",
            meta="779b33da2ebbf8bde494b3c981827251",
            error="a0d3e0d81b0a36ece87d0f3a9124a386",
        ),
        _tut(
            "TUT-acoustic-scenes-2016-evaluation",
            165995,
            audio=[
                "7c6c2e54b8a9c4c37a803b81446d16fe",
                "7930f1dc26707ab3ba9526073af87333",
                "17187d633d6402aee4b481122a1b28f0",
            ],
            doc="ef315bf912d1124050646888cc3ceba2",
            meta="0d5c131fc3f50c682de62e0e648aceba",
        ),
    ]
)


def fetch(name: str) -> Path:
    """The folder of a data set. It appears only once all its archives are whole and unpacked.

    A folder of that name below `SEDBENCH_DATA` is used as it is.
    """
    data_set, folder = DATA_SETS[name], cache_folder() / name
    log.info("%s is %s.", name, data_set.terms)
    if (own := os.environ.get("SEDBENCH_DATA")) and Path(own, name).is_dir():
        return Path(own, name).absolute()
    if folder.is_dir():
        return folder
    archives = [_download(name, file) for file in data_set.archives]
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".unpacking-") as scratch:
        for archive in archives:
            _unpack(archive, Path(scratch, "all"))
        inner = Path(scratch, "all", name)
        with suppress(OSError):  # another process may have been faster
            (inner if inner.is_dir() else inner.parent).rename(folder)
    return folder


def _download(name: str, file: str) -> Path:
    from .transfer import TransferError, download, has_checksum  # requests is slow to import

    data_set, folder = DATA_SETS[name], cache_folder() / "downloads"
    address = os.environ.get("SEDBENCH_MIRROR", "").rstrip("/") or data_set.address
    if (folder / file).is_file() and has_checksum(folder / file, data_set.archives[file]):
        return folder / file
    log.info("Fetching %s/%s", address, file)
    try:
        download(f"{address}/{file}", folder / file, data_set.archives[file])
    except (OSError, TransferError) as cause:
        missing = [
            each for each in data_set.archives if each == file or not (folder / each).exists()
        ]
        raise SedbenchError(
            f"Cannot download {address}/{file} ({cause}). Try again, or fetch these by other means "
            f"and put them in {folder}:\n"
            + "".join(f"  {data_set.address}/{each}\n" for each in missing)
            + f"If you have the folder {name}, set SEDBENCH_DATA to the folder that holds it."
        ) from None
    return folder / file


def _unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            require_space(folder, sum(member.file_size for member in archive.infolist()))
            archive.extractall(folder)  # which keeps every member inside, and makes no links
    except zipfile.BadZipFile as error:
        raise SedbenchError(f"{path} cannot be unpacked: {error}.") from None
