import numpy as np
import pytest

from tonebox import pitch
from tonebox.box import Box
from tonebox.records import Records
from tonebox.sync import Sync
from tonebox_hil.ears import Ears
from tonebox_hil.emulator import Emulator
from tonebox_hil.panel import Panel
from tonebox_hil.player import Player
from tonebox_shared.keypad import ENTER, STOP
from tonebox_shared.notes import cents, note_name
from tonebox_shared.pitch_game import points


def synced(emulator):
    with Box(emulator.url) as box, Records() as records:
        sync = Sync(box, records)
        tests = [test for batch in sync.batches for test in sync.store(batch, "2024-05-06")]
        sync.free()
        return [records.test(test) for test in tests]


def open_game(panel, tones, *toggles):
    panel.pick("Pitch game")
    panel.pick("Options")
    panel.pick("20 tones")
    panel.enter(str(tones))
    for label in toggles:
        panel.pick(label)
    panel.press(STOP)


def test_a_whole_round_on_micropython_with_no_calibration(micropython):
    with Emulator(chip="pico", micropython=micropython, calibrated=False, seed=1) as emulator:
        player, peaks = Player(emulator, seed=1), []
        emulator.taps.append(lambda _, frames: peaks.append(np.abs(frames).max(initial=0)))
        player.pick("Pitch game")
        player.pick("Who")
        player.enter("007")
        *feedback, summary = player.play_round()
        (record,) = synced(emulator)
        assert (emulator.hazards, emulator.restarts) == ([], [])
    assert 20 * np.log10(max(peaks) / 2**31) < -50
    answers = pitch.answers_of([record])
    assert (record.person, record.calibration, len(answers)) == ("007", None, 20)
    assert answers.tone_hz == pytest.approx(player.heard_hz, abs=0.1)
    assert answers.heard_hz.tolist() == player.guesses_hz
    pairs = list(zip(answers.tone_hz, player.guesses_hz, strict=True))
    for count, (screen, (tone_hz, heard_hz)) in enumerate(zip(feedback, pairs, strict=True), 1):
        assert screen[1:5] == [
            f"{tone_hz:.1f} Hz, {note_name(tone_hz)}",
            f"You: {heard_hz} Hz",
            f"{round(cents(heard_hz, tone_hz)):+d} cents",
            f"Score {np.mean([points(*pair) for pair in pairs[:count]]):.0f} of 100",
        ]
    assert summary[4:7] == [
        f"  {np.median(np.abs(answers.error_cents)):.0f} cents",
        "Your best yet!",
        "Saved",
    ]


def test_the_longest_round_fits_a_picos_heap_and_shows_nothing_without_feedback(micropython):
    with Emulator(chip="pico", micropython=micropython, seed=1) as emulator:
        player = Player(emulator, seed=1)
        open_game(player, 100, "Even in Hz", "Feedback", "Sine")
        (summary,) = player.play_round()
        (record,) = synced(emulator)
        assert (emulator.hazards, emulator.restarts) == ([], [])
    assert (summary[1], summary[6]) == ("100 of 100 tones", "Saved")
    assert [record.settings[name] for name in ("spacing", "feedback", "timbre")] == ["log", False, "harmonic"]
    assert [trial.answer for trial in record.answered] == player.guesses_hz


def test_replay_correct_and_quit(emulator):
    panel, ears = Panel(emulator), Ears(emulator.earphone)
    emulator.taps.append(ears)
    panel.pick("Pitch game")
    panel.pick("Play")
    for keys in ([ENTER], [0, ENTER], [2, 9, STOP, 5, 0, ENTER, ENTER], [3, STOP, STOP]):
        panel.wait_for("Type, then Enter")
        panel.press(*keys)
    panel.pick("End it here")
    panel.wait_for("Round over")
    assert panel.shows("1 of 20 tones") and panel.shows("No best yet")
    played_hz = [round(burst.percept().frequency_hz) for burst in ears.bursts if burst.ear == "left"]
    assert played_hz[0] == played_hz[1] == played_hz[2] != played_hz[3]
    (record,) = synced(emulator)
    assert (record.status, [trial.answer for trial in record.trials]) == ("stopped", [250])


def test_the_personal_best_outlives_a_sync_and_a_restart(emulator):
    good = Player(emulator, error_cents=0)
    open_game(good, 1)
    best = good.play_round()[-1][2].split()[1]
    emulator.taps.remove(good)
    synced(emulator)
    emulator.restart()
    poor = Player(emulator, error_cents=900, seed=1)
    open_game(poor, 1)
    assert f"Your best {best}" in poor.play_round()[-1]
    poor.pick("Who")
    poor.enter("2")
    assert "Your best yet!" in poor.play_round()[-1]


def test_an_impossible_option_is_explained_and_not_taken(emulator):
    panel = Panel(emulator)
    panel.pick("Pitch game")
    panel.pick("Options")
    panel.pick("From")
    panel.enter("50")
    assert "use 125 to 493" in " ".join(emulator.display)
    panel.press(STOP)
    assert panel.shows("From 131 Hz")
