"""Parse job logs (`log`) and test result files (`results`). Readers apply no rules."""
