"""`sage-eval tasks`."""

import click


@click.command("tasks")
@click.option("--dir", "print_folder", is_flag=True, help="Print the folder for lm_eval --include_path, and no more.")
def command(print_folder: bool) -> None:
    """List the built-in tasks, groups and prompt presets."""
    from eval_harness.tasks.catalog import BENCHMARKS, GROUPS, LM_EVAL_FOLDER, LM_EVAL_PREFIX
    from eval_harness.tasks.prompts import PRESETS

    if print_folder:
        click.echo(LM_EVAL_FOLDER)
        return
    sections = {
        "Tasks": {name: str(source) for name, source in BENCHMARKS.items()},
        "Groups": {name: ", ".join(members) for name, members in GROUPS.items()},
        "Prompts": {name: preset.about for name, preset in PRESETS.items()},
    }
    page = click.HelpFormatter(width=120)
    for title, rows in sections.items():
        with page.section(title):
            page.write_dl(list(rows.items()))
    click.echo(page.getvalue())
    click.echo("FILE and NAME=FILE are tasks too.")
    click.echo(f"For lm_eval, put {LM_EVAL_PREFIX} before the name of a task or group.")
