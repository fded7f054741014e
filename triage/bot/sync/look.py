# ruff: noqa  # FORWARD
from triage.bot.sync.check import check_link as check_link  # FORWARD

look_at = check_link  # FORWARD
