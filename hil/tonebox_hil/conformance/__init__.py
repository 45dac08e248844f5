"""One set of checks of a box's sound and keys, for the emulator or a real box on a bench."""

from tonebox_hil.conformance.faults import FAULTS, emulator_rig
from tonebox_hil.conformance.results import Check
from tonebox_hil.conformance.rigs import Rig, Take
from tonebox_hil.conformance.suite import CHECK_NAMES, Results, run_checks

__all__ = ["CHECK_NAMES", "FAULTS", "Check", "Results", "Rig", "Take", "emulator_rig", "run_checks"]
