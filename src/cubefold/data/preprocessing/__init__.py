"""Spectral preprocessing. Each step takes finite float64 spectra (n, bands) and the bands' axis."""
