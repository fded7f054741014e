"""Finds out by experiment why a pytest test is flaky, in the user's checkout.

`failed_job` reads the seeds and the order of tests from a job's files. `experiments` decides what
to run, and `bisection` narrows down the tests that matter. `runner` starts the user's pytest, in
which `pytest_plugin` selects the tests. The result is a `report.FlakeReport`.
"""
