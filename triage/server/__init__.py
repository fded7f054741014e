"""The GitHub App's server. The HTTP endpoint stores events, and workers run the bot on them."""
