"""Records jobs, and decides their failures with the help of the repository's other jobs.

Two words recur. A *leg* is one job of a workflow with one set of matrix values, across all runs.
A *cluster* is a group of failures with matching errors.
"""
