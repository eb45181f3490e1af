"""`pidetect eval`."""

from collections.abc import Callable
from pathlib import Path

import click
import msgspec

from pidetect.cli.options import with_sources
from pidetect.cli.recordings import comma_separated, print_table, progress, settings_for_recordings
from pidetect.lab.dataset import find_results, find_videos
from pidetect.lab.evaluate import Report, Row, evaluate, evaluate_results
from pidetect.lab.scoring import Measures
from pidetect.settings.load import Sources, changed

HEADINGS = {"f1": "F1", "fpr": "FPR", "fnr": "FNR", "pbc": "PBC", "specificity": "spec."}
DECIMALS = {"fps": 0, "specificity": 4, "accuracy": 4, "fpr": 4}


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--mode",
    "modes",
    multiple=True,
    metavar="MODE",
    help="A mode to score. Repeat it, or use commas, to compare several.  [default: detector.mode]",
)
@click.option(
    "--masks",
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help="The true masks, where FOLDER is itself a video file or its frames.",
)
@click.option(
    "--results",
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help="Score these masks, from another program or `replay --masks`, in place of the detector's or beside "
    "each --mode.",
)
@click.option(
    "--freeze", is_flag=True, help="Stop learning after the training part: the LFBBM+ paper's protocol."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the counts, in place of the tables.")
@with_sources
def command(
    sources: Sources,
    folder: Path,
    modes: tuple[str, ...],
    masks: Path | None,
    results: Path | None,
    freeze: bool,
    as_json: bool,
) -> None:
    """Score keypoints and masks on the labelled videos in FOLDER.

    A video is input/ beside groundtruth/, as in CDnet, or a video file beside a folder of masks, as in BMC.
    FOLDER is one of those, or a tree of them.
    """
    settings = settings_for_recordings(sources)
    names = comma_separated(modes) or ([] if results else [settings.detector.mode])
    detectors = list(dict.fromkeys(changed(settings, {"detector.mode": name}).detector for name in names))
    videos = find_videos(folder, masks)
    found = find_results(videos, results) if results else []
    with progress("Scoring", sum(video.length for video in [*(videos if names else []), *found])) as tick:
        reports = evaluate(videos, detectors, settings.camera, freeze=freeze, tick=tick) if names else []
        if found:
            reports.append(evaluate_results(videos, found, settings, tick))
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode({"freeze": freeze, "modes": reports})))
        return
    _print_measures("Keypoints", reports, lambda row: row.keypoints)
    _print_measures("Masks", reports, lambda row: row.mask)
    if len(reports) > 1:
        _print_comparison(reports)


def _groups(reports: list[Report]) -> list[list[tuple[Row, ...]]]:
    """The videos, the categories and the whole, each as a row from every report."""
    videos = list(zip(*(report.videos for report in reports), strict=True))
    categories = list(zip(*(report.categories for report in reports), strict=True))
    overall = [tuple(report.overall for report in reports)]
    return [videos] if len(videos) == 1 else [videos, categories, overall]


def _print_measures(title: str, reports: list[Report], of: Callable[[Row], Measures]) -> None:
    heading = [title, "mode", *(HEADINGS.get(name, name) for name in of(reports[0].overall))]
    groups = [
        [
            [
                row.name,
                report.mode,
                *(_figure(value, DECIMALS.get(name, 3)) for name, value in of(row).items()),
            ]
            for rows in group
            for row, report in zip(rows, reports, strict=True)
        ]
        for group in _groups(reports)
    ]
    print_table(heading, groups, names=2)


def _print_comparison(reports: list[Report]) -> None:
    def both(row: Row) -> str:
        return f"{_figure(row.keypoints['f1'], 3)} / {_figure(row.mask['f1'], 3)}"

    groups = [[[rows[0].name, *map(both, rows)] for rows in group] for group in _groups(reports)]
    print_table(["F1, keypoints / masks", *(report.mode for report in reports)], groups)


def _figure(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"
