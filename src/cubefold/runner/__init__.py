"""Run tasks here, in other processes or on a cluster, and resume from their results."""
