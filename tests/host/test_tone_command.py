import json

import numpy as np
import pytest
from scipy.io import wavfile


def test_the_recording_holds_the_samples_at_the_level_reported(cli, tmp_path):
    path = tmp_path / "tone.wav"
    code, out, _ = cli(
        "tone", "--port", "emulator", "--level=-10", "--ear", "left", "--record", path, "--json"
    )
    rate_hz, frames = wavfile.read(path)
    level_dbfs = 10 * np.log10(2 * np.mean((frames[4800:-4800, 0] / 2**31) ** 2))
    assert (code, rate_hz, frames.shape, frames.dtype) == (0, 48_000, (48_000, 2), np.int32)
    assert level_dbfs == pytest.approx(json.loads(out)["level_dbfs"], abs=0.02)
    assert not frames[:, 1].any()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--level", 106], "ceiling of 105"),
        (["--level", "nan"], "level"),
        (["--frequency", 9000], "125 to 8000 Hz"),
        (["--duration-ms", 60_000], "10000 ms"),
        (["--ramp-ms", 0], "ramp"),
        (["--ear", "middle"], "--ear"),
        (["--port", "emulator://?calibrated=0"], "not calibrated"),
        (["--port", "emulator://?listner=none"], "listener"),
        (["--port", "no-such-device"], "cannot open"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(cli, tmp_path, arguments, cause):
    code, out, err = cli("tone", "--port", "emulator", "--record", tmp_path / "tone.wav", *arguments)
    assert code != 0
    assert (out, err.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])
    assert cause in err
