"""The files of spectrometers. Each module is one format, whose ``read`` gives recordings."""
