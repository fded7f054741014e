"""The Markdown that is posted on GitHub.

Text from a log is always put in a code span or block, where it cannot mention, link or format.
"""
