# ruff: noqa  # FORWARD
from triage.bot.sync.importer import importer_for_command as importer_for_command  # FORWARD

collector_for = importer_for_command  # FORWARD
from triage.bot.sync.repo_settings import SETTINGS_FILES as SETTINGS_FILES  # FORWARD
from triage.bot.sync.repo_settings import fetch_settings as fetch_settings  # FORWARD

read_configuration = fetch_settings  # FORWARD
from triage.bot.sync.repo_settings import fetch_codeowners as fetch_codeowners  # FORWARD

read_codeowners = fetch_codeowners  # FORWARD
