from hypothesis import given
from hypothesis import strategies as st

from tonebox_shared import protocol

bodies = st.dictionaries(st.text(max_size=8), st.integers() | st.text(max_size=20), max_size=4)
messages = st.tuples(st.integers(0, 1 << 24), st.integers(0, protocol.LARGEST_NUMBER), st.text(), bodies)


@given(messages)
def test_a_message_is_one_printable_line_that_reads_back(message):
    line = protocol.encode(*message).strip(b"\n")
    assert all(32 <= byte < 128 for byte in line)
    assert protocol.decode(line) == message


@given(messages, st.data())
def test_a_changed_byte_never_gives_another_message(message, data):
    line = bytearray(protocol.encode(*message).strip())
    line[data.draw(st.integers(0, len(line) - 1))] ^= data.draw(st.integers(1, 255))
    assert protocol.decode(bytes(line)) is None


@given(st.binary())
def test_noise_is_no_message_even_with_a_right_checksum(payload):
    assert protocol.decode(payload) is None
    assert protocol.decode(protocol.seal(payload)) is None


def test_the_longest_chunk_fits_a_bulk_line():
    body = {"at": 999_999, "data": "A" * (protocol.CHUNK_BYTES * 4 // 3)}
    line = protocol.encode(1 << 24, protocol.LARGEST_NUMBER, "chunk", body, bulk=True)
    assert len(line) == len(b"\n#") + protocol.BULK_BYTES
    assert protocol.decode(line.strip(b"\n"))[3] == body
