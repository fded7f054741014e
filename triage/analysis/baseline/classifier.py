from triage.analysis.baselines import with_baselines as with_baselines  # FORWARD
