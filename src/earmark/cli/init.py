"""`earmark init`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from earmark import files
from earmark.errors import InputError, bullets
from earmark.project import Project


def _option(value: str, meaning: str) -> Any:
    return typer.Option(metavar=value, help=meaning)


def init(
    data: Annotated[Path, typer.Argument(help="A folder of clips, or its annotation table.")],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("config/config.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace an existing config.")] = False,
    pattern: Annotated[
        str | None, _option("TEXT", "Fields in the names, as in '{label}_{group}_{take}.flac'.")
    ] = None,
    file: Annotated[str | None, _option("COLUMN", "Of paths, or as in 'audio/{id}.wav'.")] = None,
    label: Annotated[str | None, _option("COLUMN", "Of classes.")] = None,
    group: Annotated[str | None, _option("COLUMN", "That ties clips together, or none.")] = None,
    start: Annotated[str | None, _option("COLUMN", "Of segments' starts, in seconds.")] = None,
    end: Annotated[str | None, _option("COLUMN", "Of segments' ends, in seconds.")] = None,
    background: Annotated[
        str | None, _option("CLASS", "Make this class from what no annotation covers.")
    ] = None,
    ignore: Annotated[list[str] | None, _option("GLOB", "Files to pass over. Repeatable.")] = None,
    encoding: Annotated[str, _option("NAME", "Of tables and label files.")] = "utf-8",
    sheet: Annotated[str | None, _option("NAME", "The workbook's sheet.")] = None,
) -> None:
    """Look at a dataset, show how it is understood, and write a config for it.

    Where it would have to guess, it stops and says which option to pass.
    """
    from earmark.corpus import proposal
    from earmark.corpus.search import Hints

    if output.exists() and not force:
        raise InputError(f"{output} exists. Name another file with --output, or pass --force.")
    columns = file, label, group, start, end
    hints = Hints(pattern, *columns, background, tuple(ignore or ()), encoding, sheet)
    proposed = proposal.propose(Project.at(), data, hints)
    print("\n".join(proposed.lines))
    files.write(output, proposed.text.encode())
    Project.at().prepare()
    option = "" if output == Path("config/config.yaml") else f" --configfile {output}"
    print(f"Wrote {output}, with '{proposed.victim}' as victim and '{proposed.target}' as target.")
    if problems := proposed.listing.problems:
        raise InputError(f"Mend these before the first run:\n{bullets(problems)}")
    print(f"Check it, and look for wrong labels before they are approved: earmark screen{option}")
    print(f"Then: earmark run results/risk.html{option}")
