"""One set of checks of a box's sound and keys, for the emulator or a real box on a bench."""

from tonebox_hil.conformance.bench import BenchRig
from tonebox_hil.conformance.faults import FAULTS, emulator_rig
from tonebox_hil.conformance.junit import junit_xml
from tonebox_hil.conformance.opening import open_rig
from tonebox_hil.conformance.results import Check
from tonebox_hil.conformance.rigs import Rig, Take
from tonebox_hil.conformance.sheet import check_sheet, checks_table
from tonebox_hil.conformance.suite import CHECK_NAMES, Results, checks_named, run_checks

__all__ = [
    "CHECK_NAMES",
    "FAULTS",
    "BenchRig",
    "Check",
    "Results",
    "Rig",
    "Take",
    "check_sheet",
    "checks_named",
    "checks_table",
    "emulator_rig",
    "junit_xml",
    "open_rig",
    "run_checks",
]
