"""Metrics, controls and tables of scores."""
