"""Transducers, reference levels, signal measurement, and from readings to a calibration."""
