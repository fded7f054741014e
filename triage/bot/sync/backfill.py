# ruff: noqa  # FORWARD
from triage.bot.sync.importer import HISTORY_DAYS as HISTORY_DAYS  # FORWARD
from triage.bot.sync.importer import attempts_to_import as attempts_to_import  # FORWARD

unread_attempts = attempts_to_import  # FORWARD
