"""Tables for people to read. Importing this loads rich."""

import rich.table
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text


class Table(rich.table.Table):
    """It folds a long name, which would be of no use cut short, and ends no line with padding."""

    def __init__(self, *headers: str) -> None:
        super().__init__(*(rich.table.Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for segments in Segment.split_lines(super().__rich_console__(console, options)):  # type: ignore[arg-type]
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            yield line
