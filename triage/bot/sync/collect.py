# ruff: noqa  # FORWARD
from triage.bot.sync.importer import RunImporter as RunImporter  # FORWARD

Collector = RunImporter  # FORWARD
