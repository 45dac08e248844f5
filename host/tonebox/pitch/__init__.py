"""The pitch game on the host, and the analysis of its errors."""

from tonebox.pitch.analysis import Analysis, analyse
from tonebox.pitch.answers import Answers, answers_of, read_answers, stored_rounds

__all__ = ["Analysis", "Answers", "analyse", "answers_of", "read_answers", "stored_rounds"]
