"""The emulated box, simulated listeners and conformance checks."""
