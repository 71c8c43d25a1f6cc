"""`earmark init`"""

from pathlib import Path
from typing import Annotated

import typer

from earmark import files
from earmark.errors import InputError, bullets
from earmark.project import Project


def init(
    data: Annotated[Path, typer.Argument(help="A folder of clips, or its annotation table.")],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("config/config.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace an existing config.")] = False,
) -> None:
    """Look at a dataset, show its classes, and write a config for it."""
    from earmark.corpus import proposal

    if output.exists() and not force:
        raise InputError(f"{output} exists. Name another file with --output, or pass --force.")
    proposed = proposal.propose(Project.at(), data)
    total = proposed.counts.total()
    for label, count in proposed.counts.most_common():
        print(f"{count:>8,}  {count / total:6.1%}  {label}")
    print("\n".join(proposed.listing.notes), end="\n" * bool(proposed.listing.notes))
    files.write(output, proposed.text.encode())
    Project.at().prepare()
    option = "" if output == Path("config/config.yaml") else f" --configfile {output}"
    print(f"Wrote {output}, with '{proposed.victim}' as victim and '{proposed.target}' as target.")
    if problems := proposed.listing.problems:
        raise InputError(f"Mend these before the first run:\n{bullets(problems)}")
    print(f"Check it, then: earmark run results/report.html{option}")
