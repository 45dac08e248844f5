"""What the box and the host must agree on. It runs on MicroPython and CPython alike."""
