"""Large pretrained networks, tuned on the labels that there are, which then label everything else."""
