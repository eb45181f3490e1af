"""Finds labelled videos and clips in the folders that people keep them in."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pidetect.camera.folder import FRAME_FOLDERS, natural_images
from pidetect.lab.labelled import LAST_NUMBER, DatasetError, LabelledVideo, match_masks

VIDEO_SUFFIXES = frozenset(
    {
        ".264",
        ".avi",
        ".h264",
        ".m4v",
        ".mjpeg",
        ".mjpg",
        ".mkv",
        ".mov",
        ".mp4",
        ".mpg",
        ".ts",
        ".webm",
        ".wmv",
    }
)
MASK_FOLDERS = ("groundtruth", "ground_truth", "gt", "masks", "mask", "truth", "private_truth")
MAX_DEPTH = 4
"""How far below the given folder videos are looked for. CDnet's are at 2."""
OUTPUT_MASK = re.compile(r"bin\d+")
"""How `replay`, and the programs that follow CDnet, name the masks that they find."""

log = logging.getLogger(__name__)


class NothingLabelledError(DatasetError):
    """A folder has no labelled video in it at all."""


def entries(folder: Path) -> dict[str, Path]:
    """What a folder holds, by name in lower case, without hidden files and macOS's __MACOSX."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise DatasetError(f"cannot read the folder {folder}: {error.strerror}") from error
    return {path.name.lower(): path for path in paths if not path.name.startswith((".", "__MACOSX"))}


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


def find_videos(root: Path, masks: Path | None = None) -> list[LabelledVideo]:
    """The labelled videos at or under `root`. Given `masks`, `root` is the one recording that they label."""
    root = root.expanduser()
    if not root.exists():
        raise DatasetError(f"{root} does not exist")
    if masks:
        videos = [_video(root, masks.expanduser(), root)]
    elif root.is_dir():
        videos = list(_search(root, MAX_DEPTH))
    else:
        videos = [_video(root, folder, root) for folder in _masks_beside(root, entries(root.parent))]
    if not videos:
        raise NothingLabelledError(
            f"found no labelled video in {root}: expected input/ beside groundtruth/, "
            "or a video file beside a folder of masks"
        )
    for mask in (next(iter(video.masks.values())) for video in videos):
        if OUTPUT_MASK.fullmatch(mask.stem):
            log.warning(
                "%r is taken for the truth, but is named like a detector's output: to score that, "
                "give it to eval as --results",
                str(mask.parent),
            )
    return videos


def find_results(videos: Sequence[LabelledVideo], root: Path) -> list[LabelledVideo]:
    """Each video again, with another program's masks in the truth's place."""
    return [_results_for(video, root.expanduser(), alone=len(videos) == 1) for video in videos]


def refuse_to_mix_masks(folder: Path) -> None:
    """Output among the truth or the frames would spoil a dataset."""
    pictures = natural_images(folder) if folder.is_dir() else []
    numbered = (path for path in pictures if LAST_NUMBER.search(path.stem))
    if other := next((path for path in numbered if not OUTPUT_MASK.fullmatch(path.stem)), None):
        raise DatasetError(
            f"{folder} holds other numbered pictures, such as {other.name}. replay's --masks is a folder "
            "to write to, so name a new one; to compare with the truth, use `pidetect eval --masks`"
        )


def frames_of(source: str) -> str:
    """A labelled video's folder stands for the frames in it. Any other source stands for itself."""
    path = Path(source).expanduser()
    if not path.is_dir() or natural_images(path):
        return source
    held = entries(path)
    files = [each for each in held.values() if is_video(each)]
    return str(_first_folder(held, FRAME_FOLDERS) or (files[0] if len(files) == 1 else source))


def find_clips(folder: Path) -> list[Path]:
    """The video files and folders of frames at or under `folder`."""
    return list(_clips(folder, MAX_DEPTH))


def _results_for(video: LabelledVideo, root: Path, *, alone: bool) -> LabelledVideo:
    folders = [root / video.category / video.name, root / video.name, *([root] if alone else [])]
    folder = next((each for each in folders if each.is_dir()), None)
    if folder is None:
        raise DatasetError(f"{video.name} has no results: expected them in {' or '.join(map(str, folders))}")
    masks = _video(video.source, folder, folder).masks
    if missing := video.masks.keys() - masks.keys():
        raise DatasetError(f"{folder} has no mask for the frame that {video.masks[min(missing)]} labels")
    if masks[min(video.masks)].samefile(video.masks[min(video.masks)]):
        raise DatasetError(f"{folder} is the truth itself: --results takes the masks that a program found")
    return replace(video, masks={index: masks[index] for index in video.masks})


def _clips(folder: Path, depth: int) -> Iterator[Path]:
    inner = []
    for path in entries(folder).values():
        if is_video(path):
            inner.append(path)
        elif depth and path.is_dir():
            inner += _clips(path, depth - 1)
    # Pictures beside clips are their thumbnails.
    yield from inner or ([folder] if len(natural_images(folder)) > 1 else [])


def _search(folder: Path, depth: int) -> Iterator[LabelledVideo]:
    held = entries(folder)
    frames = _first_folder(held, FRAME_FOLDERS)
    if frames and natural_images(frames):
        masks = _first_folder(held, MASK_FOLDERS)
        if not masks:
            raise DatasetError(f"{folder / 'groundtruth'} is missing: {frames} has no masks")
        yield _video(frames, masks, folder)
        return
    files = [path for path in held.values() if is_video(path)]
    used = []
    for path in files:
        for masks in _masks_beside(path, held):
            used.append(masks)
            yield _video(path, masks, folder if len(files) == 1 else path)
    if not used and (masks := _first_folder(held, MASK_FOLDERS)) and natural_images(masks):
        raise DatasetError(
            f"{masks} needs an input/ folder of frames, or one video file, beside it: "
            "or give eval the video, and this folder as --masks"
        )
    for path in held.values():
        if depth and path not in used and path.is_dir():
            yield from _search(path, depth - 1)


def _masks_beside(video: Path, held: dict[str, Path]) -> list[Path]:
    """The folder of masks that belongs to a video file, if there is one."""
    stem = video.stem.lower()
    names = [stem, *(f"{stem}{joint}{name}" for name in MASK_FOLDERS for joint in "_-")]
    if sum(map(is_video, held.values())) == 1:
        folders = [name for name, path in held.items() if path.is_dir()]
        names += [*MASK_FOLDERS, *(folders if len(folders) == 1 else [])]
    candidates = (held[name] for name in names if name in held and held[name].is_dir())
    return [folder for folder in candidates if natural_images(folder)][:1]


def _first_folder(held: dict[str, Path], names: tuple[str, ...]) -> Path | None:
    return next((held[name] for name in names if name in held and held[name].is_dir()), None)


def _video(source: Path, masks: Path, home: Path) -> LabelledVideo:
    """`home` gives the video its name, and the folder above it gives the category."""
    beside = entries(source.parent)
    home = Path(os.path.abspath(home))  # noqa: PTH100 - resolve() would rename a linked folder
    return LabelledVideo(
        name=home.name if home.is_dir() else home.stem,
        category=home.parent.name,
        source=source,
        masks=match_masks(source, masks, beside.get("temporalroi.txt")),
        region=beside.get("roi.bmp") or beside.get("roi.png"),
    )
