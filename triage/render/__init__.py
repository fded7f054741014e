"""Turn views and results into text. In every format, text from a log is escaped or quoted."""
