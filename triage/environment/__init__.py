"""The versions and platforms that a job ran with, and how they differ between jobs."""
