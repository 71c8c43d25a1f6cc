"""`snakemake --logger earmark`, which Earmark's default profile turns on.

Snakemake finds a logger by this package's name, and imports it at the start of every workflow.
So Earmark itself is imported only once the logger is chosen.
"""

import logging
from dataclasses import dataclass, field

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.settings import LogHandlerSettingsBase


@dataclass
class LogHandlerSettings(LogHandlerSettingsBase):
    full: bool = field(default=False, metadata={"help": "Show all of Snakemake's own output."})


class LogHandler(LogHandlerBase):
    writes_to_stream, writes_to_file, needs_rulegraph = True, False, False
    has_filter, has_formatter = True, False

    def __post_init__(self) -> None:
        from earmark.stages.glue.events import Events

        self._events = Events(self.common_settings, getattr(self.settings, "full", False))

    def emit(self, record: logging.LogRecord) -> None:
        self._events.handle(record, self.format(record))

    def close(self) -> None:
        self._events.close()
        super().close()
