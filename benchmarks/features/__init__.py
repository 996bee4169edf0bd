"""Each feature through the command line, the dashboard and MCP, in both homes and at two sizes."""

from benchmarks.features import agent, command_line, dashboard
from benchmarks.features.projects import OnAws, OnThisMachine
from benchmarks.figures import Block, table
from postonce.net.loopback import REGION

SIZES = {"usual": (365, 50), "ten times": (3650, 500)}
"""Articles that are published, and articles that wait."""
INTERFACES = {"Command line": command_line, "Dashboard": dashboard, "MCP": agent}


def measure(bench):
    columns = {}
    for home, kind in (("Local", OnThisMachine), ("AWS", OnAws)):
        with kind(bench) as project:
            _column(project)  # It writes the bytecode and warms the functions.
            for size, articles in SIZES.items():
                project.grow_to(*articles)
                columns[f"{home}, {size}"] = _column(project)
    rows = [
        (*row, *(column.get(row, "") for column in columns.values()))
        for row in columns["AWS, usual"]
    ]
    yield Block("features", table(("Through", "What", *columns), rows))


def _column(project):
    """Each interface's `use` yields a feature's name once it has checked what it last timed."""
    column = {("Floor", what): project.taken for what in _floors(project)}
    for name, interface in INTERFACES.items():
        column |= {(name, what): project.taken for what in interface.use(project)}
    return column


def _floors(project):
    with project.timed():
        project.python("pass")
    yield "a bare interpreter"
    if isinstance(project, OnAws):
        call = f"boto3.client('sts', '{REGION}').get_caller_identity()"
        with project.timed():
            project.python(f"import boto3; {call}")
        yield "one that imports boto3 and makes one call"
