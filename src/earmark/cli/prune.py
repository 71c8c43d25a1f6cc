"""`earmark prune`"""

from collections import Counter
from typing import Annotated

import typer

from earmark.cli.options import ConfigFiles, Yes, agreed, configured
from earmark.errors import bullets, counted
from earmark.trust.ledger import Ledger


def prune(
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only show.")] = False,
    configfile: ConfigFiles = None,
) -> None:
    """Show, then remove, out-of-date results and the store objects that nothing needs."""
    from earmark.dataset import pruning, verification
    from earmark.stages.glue import declaration, leftovers

    project, settings = configured(configfile)
    leftovers.keep_runs_out(project.root)
    ledger = Ledger(project)
    ledger.in_force(settings.dataset.name)
    found = pruning.surplus(verification.follow_results(ledger, settings, declaration.code_of))
    if not found.results and not found.objects:
        print("There is nothing to prune.")
        return
    folders = Counter(path.parent.relative_to(project.root) for path in found.results)
    print(f"Out of date: {counted(len(found.results), 'result')}")
    if folders:
        print(bullets([f"{folder}/ ({count})" for folder, count in folders.items()], len(folders)))
    size = sum(path.stat().st_size for path in found.paths())
    print(
        f"Unused: {counted(len(found.objects), 'store object')}\nIn all: {size / 1e6:,.1f} MB",
        flush=True,
    )
    if dry_run:
        return
    if not agreed("Remove these?", yes):
        raise typer.Exit(1)
    pruning.remove(found, project.results)
    print("Removed.")
