"""Large-k sampling, grading, statistics and reasoning patterns, on lm-eval."""
